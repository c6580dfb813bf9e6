#pragma once

#include "kernels/initial/generate.hpp"
#include "sim/initial/generator.hpp"

namespace gpusim {

/// Works out the spectrum and the growth factors, for a periodic cube of side `box`.
LptSpec make_lpt_spec(const GenerateConfig& config, const Generator::Target& target, double box);

/// Without the potential's amplitudes.
NoiseSpec make_noise_spec(const GenerateConfig& config);

/// Of what the table and the noise hold; 0 without either. It is collective.
std::uint64_t hash_field_files(const GenerateConfig& config, const Ranks& ranks);

}  // namespace gpusim
