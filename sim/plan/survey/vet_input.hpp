#pragma once

#include "sim/plan/survey/stages.hpp"

namespace gpusim {

/// Throws InputError for a file that cannot be meant as it was read. It is collective.
VettedInput vet_input(const Config& request, const Input& input, const ParticleLabels& labels,
                      const Log& log);

/// Kpc/h, if a comoving file states no units and its total mass says so.
std::optional<ResolvedUnits> units_of_total_mass(double total, const InputFacts& facts);

/// Whether the total mass is what omega_m implies. If not, it throws InputError unless that is
/// meant.
bool holds_mass_of_box(const ParticleLabels& labels, std::int64_t massless,
                       const Universe& universe, const Config& request, const FileFacts& stated,
                       const Log& log);

}  // namespace gpusim
