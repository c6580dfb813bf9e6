#pragma once

#include <memory>

#include "kernels/stages/stage.hpp"

// The stages whose variants see only rounded positions, for extended ones. Each serves every layout
// and both devices.

namespace gpusim {

/// What stands for their variant in the timings.
inline constexpr const char* kExtendedVariant = "extended";

std::unique_ptr<DepositStage> make_extended_deposit(const Workspace& work);
std::unique_ptr<GatherStage> make_extended_gather(const Workspace& work);
std::unique_ptr<SourcesStage> make_extended_sources();

}  // namespace gpusim
