#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class InputOrder final : public OrderStage {
 public:
  bool due(Workspace& /*work*/, std::int64_t /*step*/, std::int64_t /*steps_left*/) override {
    return false;
  }
  std::uint64_t plan(Workspace& /*work*/, Direction /*direction*/) override { return 0; }
};

const Registration input_registration(
    {.stage = OrderStage::kKey,
     .name = "input",
     .description = "the particles stay in the order that they came in",
     .make = make_stage<InputOrder>});

}  // namespace
}  // namespace gpusim
