#include "kernels/pairs/tree_walk.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class EvenWalk final : public WalkStage {
 public:
  void run(const Tree& tree, float hollow, const WalkTally& tally) override {
    walk_tree(tree, Wanted::forces, hollow, {WalkSchedule::even, nullptr, tally});
  }
};

const Registration even_registration(
    {.stage = WalkStage::kKey,
     .name = "even",
     .description = "each warp or thread takes an equal run of neighbouring groups",
     .make = make_stage<EvenWalk>});

}  // namespace
}  // namespace gpusim
