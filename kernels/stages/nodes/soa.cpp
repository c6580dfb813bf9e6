#include "kernels/pairs/tree_layout.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class NodesByPart final : public NodesStage {
 public:
  [[nodiscard]] NodeLayout layout(std::int64_t capacity) const override {
    return {1, {0, capacity, 2 * capacity, 3 * capacity}};
  }
};

const Registration soa_registration({.stage = NodesStage::kKey,
                                     .name = "soa",
                                     .description = "an array for each 16 bytes of a node",
                                     .make = make_stage<NodesByPart>});

}  // namespace
}  // namespace gpusim
