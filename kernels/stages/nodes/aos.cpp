#include "kernels/pairs/tree_layout.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class WholeNodes final : public NodesStage {
 public:
  [[nodiscard]] NodeLayout layout(std::int64_t /*capacity*/) const override { return {}; }
};

const Registration aos_registration({.stage = NodesStage::kKey,
                                     .name = "aos",
                                     .description = "a node is one record of 64 bytes",
                                     .make = make_stage<WholeNodes>});

}  // namespace
}  // namespace gpusim
