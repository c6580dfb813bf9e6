#include "kernels/stages/permute/column_permute.cuh"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

const Registration scatter_registration(
    {.stage = PermuteStage::kKey,
     .name = "scatter",
     .description = "each particle goes to its new slot: coalesced reads, scattered writes",
     .make = make_stage<ColumnPermute<Direction::destination>>});

}  // namespace
}  // namespace gpusim
