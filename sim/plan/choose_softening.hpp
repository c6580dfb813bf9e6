#pragma once

#include <optional>
#include <vector>

#include "io/input/remarks.hpp"
#include "sim/plan/few_bodies.hpp"

namespace gpusim {

/// The usual softening in a periodic box.
inline constexpr double kShareOfMeanSpacing = 1.0 / 25;

/// Of TypeScales::dense_spacing. It gives 0.02 scale radii for 10^5 particles of a Plummer or a
/// Hernquist sphere, which is about where their force errors are least.
inline constexpr double kShareOfDenseSpacing = 0.6;

struct ChosenSoftening {
  std::vector<double> lengths{};       ///< As GravityConfig::softening.
  std::optional<FewBodyScales> few{};  ///< Where the particles are taken for point masses.
};

/// `config` has its method and its times. One that is left out stays empty under a method without
/// pairs, and until the masses have been read.
ChosenSoftening choose_softening(const Config& config, const InputFacts& facts, Remarks& remarks);

/// Throws InputError unless it suits the box and the steps.
void check_softening(const Config& config, const InputFacts& facts);

}  // namespace gpusim
