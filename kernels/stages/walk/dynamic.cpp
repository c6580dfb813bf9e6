#include "kernels/pairs/tree_walk.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class DynamicWalk final : public WalkStage {
 public:
  void run(const Tree& tree, float hollow, const WalkTally& tally) override {
    walk_tree(tree, Wanted::forces, hollow, {WalkSchedule::dynamic, nullptr, tally});
  }
};

const Registration dynamic_registration(
    {.stage = WalkStage::kKey,
     .name = "dynamic",
     .description = "each group of targets goes to the next warp or thread that is free",
     .default_on = Devices::cpu,
     .make = make_stage<DynamicWalk>});

}  // namespace
}  // namespace gpusim
