#include "sim/gravity/tree_stages.hpp"

namespace gpusim {

TreeStages::TreeStages(const GravityContext& context)
    : pipeline_(context.pipeline),
      clock_(context.clock),
      bodies_(pipeline_.make<BodiesStage>(context.work.device, context.work.problem)),
      nodes_(pipeline_.make<NodesStage>(context.work.device, context.work.problem)),
      walk_(pipeline_.make<WalkStage>(context.work.device, context.work.problem)),
      multiply_adds_(context.work.device, 1) {
  clock_.prepare_to_fetch();
}

void TreeStages::sort(Tree& tree, const Region& region) {
  clock_.time("tree_sort", "", [&] {
    tree.sort(region);
    return tree.sort_bytes();
  });
}

void TreeStages::build(Tree& tree, const ActiveSet& active, float hollow) {
  tree.lay_out(bodies_->layout(tree.capacity()), nodes_->layout(tree.node_capacity()));
  clock_.time(kBuildStage, pipeline_[NodesStage::kKey].name, [&] {
    tree.build(active, hollow);
    return tree.build_bytes();
  });
}

void TreeStages::walk(const Tree& tree, float hollow, std::uint64_t* by_bin) {
  clock_.time(kWalkStage, pipeline_[WalkStage::kKey].name, [&] {
    tree.bodies().device().clear(multiply_adds_.data(), multiply_adds_.bytes());
    walk_->run(tree, hollow, {multiply_adds_.data(), by_bin});
    return 0;
  });
  clock_.fetch_multiply_adds(multiply_adds_.data());
}

}  // namespace gpusim
