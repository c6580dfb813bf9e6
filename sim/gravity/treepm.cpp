#include <algorithm>
#include <optional>

#include "kernels/mesh/split_solver.hpp"
#include "kernels/pairs/far_gather.hpp"
#include "kernels/ranks/slab_balance.hpp"
#include "sim/gravity/mesh_stages.hpp"
#include "sim/gravity/pair_gravity.hpp"
#include "sim/gravity/tree_stages.hpp"

namespace gpusim {
namespace {

/// With room for the bodies of a rank's neighbours.
Problem with_neighbours(Problem problem) {
  problem.count += Neighbours::expected(problem, problem.cutoff);
  return problem;
}

/// The copies' own memory is small, so it has more to spare.
Problem with_spare_copies(const Problem& problem) {
  Problem roomy = with_neighbours(problem);
  if (problem.ranks.are_several()) roomy.count += problem.count / 20 + 256;
  return roomy;
}

/// How many of these bodies a tree should hold. A sixteenth of them take about 4 bytes for each.
std::int64_t tree_limit(const Problem& bodies, std::int64_t most_in_one_tree) {
  return std::min(bodies.count, std::max(most_in_one_tree, bodies.count / 16));
}

class TreePm final : public PairGravity {
 public:
  TreePm(const GravityContext& context, std::int64_t most_in_one_tree)
      : PairGravity(context, {context.work.device, with_spare_copies(context.work.problem),
                              context.work.problem.count}),
        most_in_one_tree_(most_in_one_tree),
        tree_(std::in_place, bodies_, tree_limit(with_neighbours(work_.problem), most_in_one_tree)),
        stages_(context),
        regions_(work_.device, work_.problem),
        mesh_(context,
              [this](const DensityField& field) {
                return make_split_solver(work_.device, field, work_.problem, filter_);
              }),
        far_accelerations_(work_.device, work_.problem.count),
        pair_work_(work_.device, balanced_bins(work_.problem)) {
    const Problem& problem = work_.problem;
    if (problem.ranks.are_several()) neighbours_.emplace(work_.device, problem, problem.cutoff);
  }

  void find_forces(bool with_far) override {
    filter_.reset();
    forget_work();
    if (with_far) mesh_.find_potential();
    build_trees({}, [&] {
      walk();
      if (with_far) gather();
    });
  }

  void find_active_forces(const ActiveSet& active) override {
    build_trees(
        active, [&] { walk(); }, true);
  }

  /// The tree serves only to put the gather's particles in order.
  void find_smooth_forces(const LatticeFilter& filter) override {
    filter_ = filter;
    forget_work();
    mesh_.find_potential();
    build_trees({}, [&] { gather(); });
    work_.device.clear(bodies_.accelerations(), bodies_.own_count() * sizeof(Acceleration));
  }

  void find_potentials() override {
    for_each_tree([&](const Tree& tree) {
      stage("potential", [&] { walk_tree(tree, Wanted::potentials); });
    });
  }

  [[nodiscard]] ForceField forces() const override {
    return {.accelerations = bodies_.accelerations(),
            .far_accelerations = far_accelerations_.data()};
  }

  [[nodiscard]] const std::uint64_t* pair_work() const override { return pair_work_.data(); }

  [[nodiscard]] const ModeGains* mode_gains() const override { return mesh_.mode_gains(); }

  DensityField find_density() override { return mesh_.find_density(true); }

  [[nodiscard]] const Tree* tree() const override {
    return plan_.regions.size() > 1 ? nullptr : &*tree_;
  }

  void for_each_tree(const std::function<void(const Tree&)>& visit) override {
    for (const Region& region : plan_.regions) {
      if (plan_.regions.size() > 1) {
        tree_->sort(region, {});
        tree_->build();
      }
      visit(*tree_);
    }
  }

 private:
  /// Calls use() with each of the trees that the active particles need.
  template <class Use>
  void build_trees(const ActiveSet& active, Use use, bool may_have_strayed = false) {
    stage("pack", [&] {
      neighbours_ ? pack_with_neighbours(may_have_strayed) : bodies_.pack(work_.particles);
      plan_ = regions_.plan(bodies_, active, tree_limit(bodies_.problem(), most_in_one_tree_));
      if (plan_.most_bodies <= tree_->capacity()) return;
      tree_.reset();
      tree_.emplace(bodies_, ParticleStore::capacity_for(plan_.most_bodies));
    });
    for (const Region& region : plan_.regions) {
      stages_.sort(*tree_, region, active);
      stages_.build(*tree_);
      use();
    }
  }

  void pack_with_neighbours(bool may_have_strayed) {
    const std::int64_t copies = neighbours_->plan(
        work_.particles, may_have_strayed ? neighbours_->farthest_stray(work_.particles) : 0);
    if (const std::int64_t slots = bodies_.slots(); slots + copies > bodies_.capacity()) {
      Problem roomy = work_.problem;
      roomy.count = slots + ParticleStore::capacity_for(copies);
      require_sortable(roomy.count);
      bodies_ = Bodies(work_.device, roomy, slots);
    }
    bodies_.pack(work_.particles);
    bodies_.add_copies(work_.particles, *neighbours_, copies);
  }

  void walk() { stages_.walk(*tree_, 0, pair_work_.data()); }

  void forget_work() {
    if (pair_work_.size() > 0) work_.device.clear(pair_work_.data(), pair_work_.bytes());
  }

  void gather() {
    clock_.time("gather", "", [&] {
      gather_far_accelerations(*tree_, work_.potential(), far_accelerations_.data());
      return (work_.problem.count * (sizeof(Body) + sizeof(Row) + sizeof(Acceleration)) +
              mesh_bytes(work_.problem)) /
             plan_.regions.size();
    });
  }

  std::int64_t most_in_one_tree_;
  std::optional<Tree> tree_;
  TreeStages stages_;
  RegionFinder regions_;
  RegionFinder::Plan plan_{};
  std::optional<Neighbours> neighbours_;
  std::optional<LatticeFilter> filter_;
  MeshStages mesh_;
  Buffer<Acceleration> far_accelerations_;
  Buffer<std::uint64_t> pair_work_;
};

}  // namespace

std::unique_ptr<Gravity> make_treepm(const GravityContext& context, std::int64_t most_in_one_tree) {
  return std::make_unique<TreePm>(context, most_in_one_tree);
}

std::uint64_t treepm_bytes(const Problem& problem) {
  const Problem bodies = with_neighbours(problem);
  Problem in_tree = bodies;
  in_tree.count = tree_limit(bodies, kMostInOneTree);
  return Bodies::bytes_for(with_spare_copies(problem), problem.count) +
         Neighbours::bytes_for(bodies.count - problem.count) + Tree::bytes_for(in_tree) +
         RegionFinder::bytes_for(problem) + split_solver_bytes(problem) +
         problem.count * sizeof(Acceleration) + balanced_bins(problem) * sizeof(std::uint64_t);
}

}  // namespace gpusim
