#include "kernels/pairs/tree_layout.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class BodiesByField final : public BodiesStage {
 public:
  [[nodiscard]] BodyLayout layout(std::int64_t capacity) const override { return {capacity}; }
};

const Registration soa_registration(
    {.stage = BodiesStage::kKey,
     .name = "soa",
     .description = "the tree's sources have an array for each coordinate, and one of masses",
     .make = make_stage<BodiesByField>});

}  // namespace
}  // namespace gpusim
