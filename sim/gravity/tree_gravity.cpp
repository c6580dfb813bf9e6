#include <algorithm>
#include <utility>

#include "kernels/pairs/active_pairs.hpp"
#include "sim/gravity/pair_gravity.hpp"
#include "sim/gravity/tree_stages.hpp"

namespace gpusim {
namespace {

/// Up to so many targets, summing all their pairs is quicker than sorting and walking.
std::int64_t most_summed_directly(const Problem& problem, DeviceKind kind) {
  return std::min(problem.count, kind == DeviceKind::gpu ? 200 + 150'000'000 / problem.count : 32);
}

struct TreeStorage {
  Bodies bodies;
  Tree tree{bodies};
  ActivePairSums active_sums;

  TreeStorage(Device& device, const Problem& problem)
      : bodies(device, problem, problem.count),
        active_sums(device, problem, most_summed_directly(problem, DeviceKind::gpu)) {}
};

class TreeGravity final : public PairGravity<TreeStorage> {
 public:
  explicit TreeGravity(const GravityContext& context)
      : PairGravity(context),
        stages_(context),
        most_direct_(most_summed_directly(work_.problem, work_.device.kind())) {}

  void find_forces(bool /*with_far*/) override { find_active_forces({}); }

  void find_active_forces(const ActiveSet& active) override {
    const std::int64_t targets = active.is_all() ? work_.problem.count : active.count;
    has_tree_ = targets > most_direct_;
    is_sorted_ = is_sorted_ && active.may_refit;
    if (!has_tree_) {
      stage(kActiveStage, [&] {
        bodies_.pack_into(work_.particles, tree_.lend_scratch());
        storage_.active_sums(bodies_, work_.particles, active);
      });
      return clock_.add_multiply_adds(direct_multiply_adds(work_.problem, targets));
    }
    pack();
    if (!std::exchange(is_sorted_, true)) stages_.sort(tree_);
    stages_.build(tree_, active);
    stages_.walk(tree_);
  }

  void find_potentials() override {
    stage("potential", [&] {
      if (!std::exchange(has_tree_, true)) {
        tree_.sort();
        tree_.build();
      }
      walk_tree(tree_, Wanted::potentials);
    });
  }

 private:
  Tree& tree_ = storage_.tree;
  TreeStages stages_;
  bool has_tree_ = true;    ///< Or else the last forces were summed directly.
  bool is_sorted_ = false;  ///< Since the last step that might not refit.
  std::int64_t most_direct_;
};

const GravityRegistration tree_gravity_registration({.serves = has_method<Method::tree>,
                                                     .bytes = TreeGravity::bytes_for,
                                                     .make = construct_gravity<TreeGravity>});

}  // namespace
}  // namespace gpusim
