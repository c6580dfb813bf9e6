#pragma once

#include <filesystem>
#include <string>

#include "sim/plan/plan.hpp"

namespace gpusim {

/// What two runs of a plan are compared by.
struct Compared {
  bool power = false;        ///< A periodic box of many particles.
  bool halos = false;        ///< If the config asks for them.
  bool halo_masses = false;  ///< Then by M200c, and else by their FoF mass.
  bool energy = false;       ///< A static run.
  bool radii = false;        ///< An isolated system of many particles.
  bool positions = false;    ///< A few bodies, or tracers.

  explicit Compared(const Plan& plan);

  /// Whether a run with these keys writes all that is needed.
  [[nodiscard]] bool is_written_by(const OutputConfig& output) const;
};

/// The same run in another folder, where it writes only what is compared.
Config with_outputs_to_compare(Config config, const Compared& compared,
                               const std::filesystem::path& folder);

/// A run of the same phases that is several times more accurate in every setting, in `folder`. It
/// states every key. If it `has_more_particles`, which must then be generated, it has twice as many
/// along a side.
Config twin_of(const Plan& run, bool has_more_particles, const std::filesystem::path& folder);

/// As "32^3 particles; pm, mesh 32^3, corrected; 20 steps".
std::string describe_settings(const Plan& plan);

}  // namespace gpusim
