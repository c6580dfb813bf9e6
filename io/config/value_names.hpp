#pragma once

#include <string>
#include <vector>

namespace gpusim::config {

// How the enumerations of config.hpp are spelled, in the order of their enumerators.

using Names = std::vector<std::string>;

inline const Names velocity_convention_names{"peculiar", "gadget"};
inline const Names generator_names{"lpt",  "uniform", "plummer", "hernquist",
                                   "king", "nfw",     "galaxy"};
inline const Names spheroid_names{"hernquist", "nfw", "plummer"};
inline const Names boundary_names{"periodic", "isolated"};
inline const Names sigma8_of_names{"particles", "matter"};
inline const Names method_names{"auto", "pm", "treepm", "tree", "direct", "none"};
inline const Names kernel_names{"spline", "plummer"};
inline const Names green_names{"corrected", "plain"};
inline const Names position_precision_names{"auto", "single", "extended", "compact"};
inline const Names spacing_names{"linear", "log"};
inline const Names integrator_names{"auto", "leapfrog", "fastpm", "bullfrog", "hermite"};
inline const Names stepping_names{"individual", "shared"};
inline const Names device_names{"auto", "gpu", "cpu"};
inline const Names precision_names{"auto", "single", "double", "small"};
inline const Names format_names{"gadget", "arrays", "swift"};
inline const Names field_names{"acceleration", "potential", "density", "bound"};
inline const Names view_names{"auto", "remnant", "orbit"};

inline const Names assignment_names{"cic", "tsc", "pcs"};
inline constexpr int lowest_assignment_order = 2;

template <typename Enum>
const std::string& name_in(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

inline const std::string built_in_spectrum = "eisenstein_hu";

}  // namespace gpusim::config
