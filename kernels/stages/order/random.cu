#include "kernels/backend/counting_device.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/physics/shuffle.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class RandomOrder final : public OrderStage {
 public:
  explicit RandomOrder(const StageContext& context)
      : settings_(context.shuffle),
        list_(std::make_shared<TileList>(context.device, context.problem.mesh,
                                         context.problem.count)) {}

  bool due(Workspace& /*work*/, std::int64_t step, std::int64_t /*steps_left*/) override {
    return settings_.every == 0 ? step == 0 : step % settings_.every == 0;
  }

  /// A random permutation's inverse is as random, so one list serves either direction.
  std::uint64_t plan(Workspace& work, Direction /*direction*/) override {
    const std::int64_t count = work.problem.count;
    for_each(work.device, count,
             ListShuffle{Shuffle(count, settings_.seed, draws_++), work.mesh_words.data()});
    work.patches.scatter(list_);
    return count * sizeof(Word);
  }

 private:
  ShuffleSettings settings_;
  std::shared_ptr<TileList> list_;
  std::uint64_t draws_ = 0;
};

const Registration random_registration(
    {.stage = OrderStage::kKey,
     .name = "random",
     .description = "a permutation from shuffle_seed, drawn anew every shuffle_every steps",
     .slow = true,
     .reorders = true,
     .extra_bytes =
         [](const Problem& problem) {
           return bytes_held_by<TileList>(problem.mesh, problem.count);
         },
     .make = make_stage<RandomOrder>});

}  // namespace
}  // namespace gpusim
