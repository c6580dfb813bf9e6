#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

// What a run measures, as plain values.

namespace gpusim {

/// The mean over the modes of one bin in k, in the run's unit of length.
struct PowerBin {
  double k = 0;
  double power = 0;
  std::int64_t modes = 0;
  std::optional<std::array<double, 3>> multipoles{};  ///< Of orders 0, 2 and 4, in redshift space.

  /// An upper estimate of the relative error of `power`. NaN where the run has none.
  double error = std::numeric_limits<double>::quiet_NaN();
  bool is_trusted = true;
  std::optional<double> matter_power{};  ///< With the massive neutrinos, if there are any.
};

using PowerSpectrum = std::vector<PowerBin>;

/// The powers of a, h and the base units that make a stored value physical.
struct Scaling {
  double a = 0;
  double h = 0;
  double length = 0;
  double mass = 0;
  double velocity = 0;
  /// pynbody takes the unit from this alone, and otherwise from those of position and velocity.
  std::string_view for_pynbody{};
};

/// A dataset of a catalogue, under its name in the file, with `width` values in each row.
struct HaloColumn {
  std::string name;
  std::variant<std::vector<double>, std::vector<float>, std::vector<std::int64_t>,
               std::vector<std::uint64_t>, std::vector<std::int32_t>, std::vector<std::uint32_t>>
      values;
  int width = 1;
  Scaling scaling{};
};

/// Columns that are read in pieces, since they may be far larger than the memory.
struct HaloTable {
  using Visit = std::function<void(const std::vector<HaloColumn>& piece)>;

  std::uint64_t rows = 0;
  /// Each piece has the next rows of the same columns. There is at least one, which may be empty.
  std::function<void(const Visit&)> read{};
};

/// As trees.hdf5 has them.
struct MergerTrees {
  std::vector<double> times, redshifts;
  std::vector<std::int32_t> lengths;  ///< Of each tree, in rows.
  HaloTable halos;
};

/// GADGET-4's names of the four spheres.
inline constexpr std::array kSphereNames{"Crit200", "Crit500", "Mean200", "TopHat200"};

struct HaloSpheres {
  std::array<double, 3> centre{};  ///< The member of least potential.
  std::array<double, 4> masses{};
  std::array<double, 4> radii{};  ///< Comoving.
};

struct Subhalo {
  std::int64_t halo = 0;
  std::int64_t length = 0;
  std::uint64_t most_bound_id = 0;
  double mass = 0;
  std::array<double, 3> position{};  ///< Comoving.
  std::array<double, 3> velocity{};  ///< Peculiar.

  // Physical.
  double vmax = 0;
  double vmax_radius = 0;
  double half_mass_radius = 0;
  double velocity_dispersion = 0;  ///< Along one axis.
  std::array<double, 3> spin{};    ///< The specific angular momentum.

  std::array<double, 3> offset{};  ///< Of its centre of mass from `position`; comoving.
  /// The reduced inertia tensor, with a trace of 3: xx, yy, zz, xy, yz and zx.
  std::array<float, 6> shape{};
  /// The input's rows of its most bound members, in that order; repeated, if it has fewer.
  std::array<std::uint64_t, 16> core{};
};

/// Halos in the run's units, longest first.
struct HaloCatalogue {
  double time = 0;
  double linking_length = 0;  ///< Comoving.
  int min_members = 0;
  std::vector<std::int64_t> lengths;
  std::vector<double> masses;
  std::vector<double> positions;   ///< x, y and z of each centre of mass.
  std::vector<double> velocities;  ///< a times the peculiar velocity, as GADGET-4 has it.
  /// If it is set, it gives the members' ids, halo after halo, in pieces and then nothing.
  std::function<std::optional<std::vector<std::uint64_t>>()> next_member_ids;

  std::optional<std::vector<HaloSpheres>> spheres{};
  std::optional<std::vector<Subhalo>> subhalos{};  ///< By halo, and then longest first.
  /// Like next_member_ids, for the subhalos, and with each one's most bound first.
  std::function<std::optional<std::vector<std::uint64_t>>()> next_bound_ids{};

  std::vector<HaloColumn> properties{};  ///< The further datasets, such as "Group/GroupSpin".
};

/// The particles that their own gravity binds, in the run's units. Where none is, it has only a
/// time.
struct Remnant {
  static constexpr std::array kShares{0.1, 0.25, 0.5, 0.75, 0.9};

  double time = 0;
  double mass = 0;
  std::int64_t count = 0;
  std::array<double, 3> centre{};              ///< The peak of their density.
  std::array<double, 3> velocity{};            ///< Their mean, by mass.
  std::array<double, kShares.size()> radii{};  ///< About that centre, which hold those shares.
};

/// Particles on the cone, in the run's units.
struct ConeParticles {
  std::vector<float> positions;   ///< x, y, z of each: comoving, from the observer.
  std::vector<float> velocities;  ///< Peculiar.
  std::vector<float> scale_factors;
  std::vector<float> masses;
  std::vector<std::uint64_t> ids;
};

/// A spherical shell of a lightcone, in which the periodic box is seen from one place and turned
/// one way. A particle at x in the box lies at rotation (x + whole boxes - observer) in the cone.
struct BoxShell {
  double inner_edge = 0;
  double outer_edge = 0;
  std::array<double, 3> observer{};
  std::array<double, 9> rotation{1, 0, 0, 0, 1, 0, 0, 0, 1};  ///< Row by row.
};

/// A lightcone that is read in pieces, since it may be far larger than the memory.
struct Lightcone {
  // As the keys of [lightcone]. `nside` is 0 without maps.
  std::vector<double> observer{};
  double redshift = 0;
  int nside = 0;
  int shells = 0;
  std::vector<double> source_redshifts{};

  std::vector<BoxShell> box_shells{};  ///< Nearest first.

  std::uint64_t rows = 0;
  double common_mass = 0;  ///< 0 where they differ.
  std::function<ConeParticles(std::uint64_t first, std::uint64_t count)> particles{};

  std::vector<double> shell_edges{};  ///< Comoving, from 0. Empty without maps.
  std::function<std::vector<float>(int shell)> mass{};
  std::function<std::vector<float>(int source)> convergence{};

  HaloTable halos{};  ///< It can be read if the config asks for them.
};

/// All calls of one variant of a stage, either inside the step loop or outside it.
struct StageSummary {
  std::string stage;
  std::string variant;
  bool in_loop = false;
  std::int64_t calls = 0;
  double total_ms = 0;
  double median_ms = 0;
  std::uint64_t bytes = 0;   ///< Of one call, on average.
  double gb_per_s = 0;       ///< 0 where bytes are not counted.
  double noise_ms = 0;       ///< Two standard errors of the median; 0 for a single call.
  double multiply_adds = 0;  ///< Of one call, on average.
};

namespace api {

/// Where an array of the caller's lies. Work on one that is on the GPU must be complete.
enum class Memory { host, device };

struct Timings {
  std::vector<StageSummary> stages;  ///< This rank's, as in timings.json.
  double loop_ms = 0;                ///< Of the steps, without what lay between them.
  std::int64_t force_evaluations = 0;
  std::uint64_t peak_device_bytes = 0;
};

}  // namespace api

}  // namespace gpusim
