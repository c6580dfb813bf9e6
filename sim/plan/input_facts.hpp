#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "io/config/config.hpp"
#include "io/universe.hpp"
#include "sim/cosmology/linear_theory.hpp"
#include "sim/external/host_orbit.hpp"
#include "sim/halos/halo_linking.hpp"
#include "sim/initial/particle_sample.hpp"

namespace gpusim {

class Generator;
struct Zoom;

/// The keys that the input has a say in: the user's where they are given, else the file's, else
/// the usual ones.
struct InputKeys {
  std::optional<InputConfig> input{};
  BoxConfig box{};
  UnitsConfig units{};
  std::optional<CosmologyConfig> cosmology{};
  std::vector<double> softening{};  ///< One value, or one for each type number.
  double start = 0;
};

/// How the particles move, in the run's units.
struct Motion {
  std::array<double, 3> mean{};  ///< Weighted by mass; in a box, the median.
  double dispersion = 0;         ///< About that, in three dimensions.
  double relative_speed = 0;     ///< The median, from the median velocity.
};

/// The masses as integers. A mesh rounds each to the nearest; pair forces keep them as they are.
struct FixedMasses {
  double unit = 1;  ///< In the run's.
  std::uint64_t rounded_total = 0;
  std::uint64_t truncated_total = 0;
};

/// What sets the softening of one type of particle. Both are 0 for a type without mass.
struct TypeScales {
  double light_mass = 0;     ///< Of its finest level of resolution.
  double dense_spacing = 0;  ///< Between its particles where they are densest. Not if comoving.
};

/// In the run's units.
struct PointMass {
  double mass = 0;
  std::array<double, 3> position{}, velocity{};
};

/// All that a plan needs to know of its input. These are plain values: choose() reads no particle.
struct InputFacts {
  // Known from the headers, and from a sample of the positions.

  InputKeys keys{};
  Universe universe{};    ///< At rest. The total mass may still correct its unit of length.
  LinearTheory linear{};  ///< Of a comoving run.
  Ranks ranks{};
  std::shared_ptr<const ParticleLabels> labels{};  ///< At first only their count and types.
  std::shared_ptr<const Generator> generator{};    ///< Null for a file.
  std::shared_ptr<const Zoom> zoom{};              ///< Under [zoom].

  /// Every piece of the input, or the spectrum's table: the files that no output may replace.
  std::vector<std::filesystem::path> files{};
  bool is_double = false;             ///< The file holds its positions in double.
  double factor_of_h = 1;             ///< Takes the file's lengths and masses to the run's.
  bool starts_at_files_time = false;  ///< Which may be rounded.
  bool comoving_is_guessed = false;   ///< From a header without a flag, and not from the config.
  bool length_unit_is_open = false;   ///< Mpc/h is assumed, unless the total mass says kpc/h.

  Vectors position_sample{};  ///< Of a periodic file.
  int lattice_side = 0;       ///< Of the cubic lattice that the particles start near, or 0.
  HostOrbit orbit{};          ///< Of an isolated system.

  bool are_tracers = false;                  ///< An isolated file has no masses that are meant.
  std::vector<double> recorded_softening{};  ///< In one of gpusim's own snapshots.
  bool were_point_masses = false;            ///< Likewise: it was 0, under direct sums.

  // Known once the masses have been read.

  double lightest_mass = 0;  ///< Of the particles that have any.
  double heaviest_mass = 0;
  std::int64_t massive_count = 0;
  bool has_other_spectrum = false;  ///< A file's initial P(k) is far from that of `linear`.
  FixedMasses fixed_masses{};

  /// Of an orbit in the whole mass, at the size of the box or of the system. For tracers, it is
  /// that of an orbit in the host, if that is known.
  double typical_speed = 0;
  Motion motion{};

  /// How far out there are particles whose rounding matters: the box's side, or the largest
  /// coordinate in an isolated system's body and clumps.
  double extent = 0;
  std::optional<HaloLinking> halo_linking{};  ///< If halos are asked for, and not all link.

  // Measured only where the method or the softening is left to the plan.

  bool is_zoom = false;                   ///< Its lightest particles fill only a part of the box.
  std::vector<TypeScales> type_scales{};  ///< For each of labels->types.
  std::vector<PointMass> few_bodies{};    ///< Where so few hold all the mass that matters.
};

/// Among the types that have particles; 0 for an empty list.
double largest_softening(const std::vector<double>& softening, const std::vector<TypeRange>& types);

}  // namespace gpusim
