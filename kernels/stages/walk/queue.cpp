#include "kernels/pairs/tree_walk.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class QueueWalk final : public WalkStage {
 public:
  explicit QueueWalk(const StageContext& context) : taken_(context.device, 1) {}

  void run(const Tree& tree, float hollow, const WalkTally& tally) override {
    walk_tree(tree, Wanted::forces, hollow, {WalkSchedule::queue, taken_.data(), tally});
  }

 private:
  Buffer<std::uint32_t> taken_;
};

const Registration queue_registration(
    {.stage = WalkStage::kKey,
     .name = "queue",
     .description = "warps that stay on the GPU take the groups from a queue",
     .devices = Devices::gpu,
     .default_on = Devices::gpu,
     .cpu_counterpart = "dynamic",
     .make = make_stage<QueueWalk>});

}  // namespace
}  // namespace gpusim
