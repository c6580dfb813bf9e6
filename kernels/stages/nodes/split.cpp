#include "kernels/pairs/tree_layout.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class SplitNodes final : public NodesStage {
 public:
  [[nodiscard]] NodeLayout layout(std::int64_t capacity) const override {
    return NodeLayout::split(capacity);
  }
};

const Registration split_registration(
    {.stage = NodesStage::kKey,
     .name = "split",
     .description = "the 32 bytes that every visit reads lie apart from the quadrupole",
     .default_on = Devices::both,
     .make = make_stage<SplitNodes>});

}  // namespace
}  // namespace gpusim
