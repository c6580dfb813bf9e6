#include "kernels/stages/permute/column_permute.cuh"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

const Registration gather_registration(
    {.stage = PermuteStage::kKey,
     .name = "gather",
     .description = "each slot fetches its new particle: scattered reads, coalesced writes",
     .default_on = Devices::both,
     .make = make_stage<ColumnPermute<Direction::source>>});

}  // namespace
}  // namespace gpusim
