#pragma once

#include "kernels/pairs/tree_walk.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {

/// The timed stages of a tree, through the pipeline's variants.
class TreeStages {
 public:
  explicit TreeStages(const GravityContext& context);

  void sort(Tree& tree, const Region& region = {});
  void build(Tree& tree, const ActiveSet& active = {}, float hollow = 0);

  /// For the forces. It also adds its multiply-adds to `by_bin`, if that is given.
  void walk(const Tree& tree, float hollow = 0, std::uint64_t* by_bin = nullptr);

 private:
  const Pipeline& pipeline_;
  StageClock& clock_;
  std::unique_ptr<BodiesStage> bodies_;
  std::unique_ptr<NodesStage> nodes_;
  std::unique_ptr<WalkStage> walk_;
  Buffer<std::uint64_t> multiply_adds_;
};

}  // namespace gpusim
