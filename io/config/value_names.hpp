#pragma once

#include <string>
#include <vector>

namespace gpusim::config {

// How the enumerations of config.hpp are spelled, in the order of their enumerators.

using Names = std::vector<std::string>;

inline const Names velocity_convention_names{"peculiar", "gadget"};
inline const Names generator_names{"lpt", "uniform"};
inline const Names spacing_names{"linear", "log"};
inline const Names device_names{"auto", "gpu", "cpu"};
inline const Names precision_names{"auto", "single", "double"};
inline const Names format_names{"gadget", "arrays"};

inline const Names assignment_names{"cic", "tsc", "pcs"};
inline constexpr int lowest_assignment_order = 2;

// The keys that have one value.
inline const Names boundary_names{"periodic"};
inline const Names method_names{"pm"};
inline const Names integrator_names{"leapfrog"};

inline const std::string built_in_spectrum = "eisenstein_hu";

}  // namespace gpusim::config
