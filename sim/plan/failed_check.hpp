#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "io/config/config.hpp"
#include "io/report/analysis_results.hpp"

namespace gpusim {

/// Names of keys, as "table.key", with spaces between them.
using KeyNames = std::string_view;

/// The settings that decide the force, the steps, and how well generated particles start.
inline constexpr KeyNames kForceKeys =
    "gravity.method gravity.mesh gravity.green gravity.assignment gravity.softening gravity.kernel "
    "gravity.tolerance gravity.lattice_correction particles.precision";
inline constexpr KeyNames kStepKeys =
    "time.steps time.accuracy time.stepping time.spacing time.integrator";
inline constexpr KeyNames kStartKeys = "time.start generate.order";

/// A check that has failed, with the keys that it depends on. If the user chose one of them, it is
/// a warning. If gpusim chose them all, it is an error, and the run ends with status 4.
Check failed_check(const Config& config, std::initializer_list<KeyNames> depends_on,
                   std::string text);

}  // namespace gpusim
