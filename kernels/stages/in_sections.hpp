#pragma once

#include <cstdint>
#include <memory>

#include "kernels/stages/registry.hpp"

namespace gpusim {

/// Any variant, for compact particles. A deposit or a gather is run on one section of the lattice
/// after another, and sees each as all the particles that there are. An order does nothing.
std::unique_ptr<Stage> make_in_sections(const Variant& variant, const StageContext& context);

/// What that allocates besides the variants' own.
std::uint64_t section_bytes(const Variant& gather, DeviceKind kind, const Problem& problem);

}  // namespace gpusim
