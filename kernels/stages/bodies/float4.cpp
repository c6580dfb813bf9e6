#include "kernels/pairs/tree_layout.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class WholeBodies final : public BodiesStage {
 public:
  [[nodiscard]] BodyLayout layout(std::int64_t /*capacity*/) const override { return {}; }
};

const Registration float4_registration(
    {.stage = BodiesStage::kKey,
     .name = "float4",
     .description = "a source of the tree is one record of position and mass",
     .default_on = Devices::both,
     .make = make_stage<WholeBodies>});

}  // namespace
}  // namespace gpusim
