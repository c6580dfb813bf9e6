#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "io/config/config.hpp"
#include "io/log.hpp"
#include "io/universe.hpp"
#include "kernels/backend/mpi/ranks.hpp"
#include "layouts/particle_labels.hpp"

namespace gpusim {

struct ParticleFile;
class NeutrinoResponse;
class TabulatedSpectrum;

/// The positions and velocities of an input file or of a generator on the host, converted to the
/// run's conventions and read in pieces. Each call fills three arrays of `count` floats, for the
/// rows from `first`, and throws InputError on a value that is not finite or does not fit.
class PhaseSpaceSource {
 public:
  using Columns = std::array<float*, 3>;

  virtual ~PhaseSpaceSource() = default;

  /// Comoving positions, wrapped into the box and then divided by `unit`, all in double. Every
  /// result lies in [0, float(box_size / unit)). Returns how many particles were wrapped.
  /// In an isolated run they are measured from the universe's origin instead of being wrapped.
  virtual std::int64_t read_positions(std::int64_t first, std::int64_t count, double unit,
                                      Columns out) = 0;

  /// Peculiar velocities divided by `unit`; zeros where the file has none.
  virtual void read_velocities(std::int64_t first, std::int64_t count, double unit,
                               Columns out) = 0;

  /// As read_positions, with what rounding takes from each coordinate: see split_coordinate(). A
  /// source that has no more than floats leaves it at this.
  virtual std::int64_t read_extended(std::int64_t first, std::int64_t count, double unit,
                                     Columns rounded, Columns remainders) {
    for (float* values : remainders) std::fill_n(values, count, 0.0F);
    return read_positions(first, count, unit, rounded);
  }
};

/// The particles that link into halos, where not all do.
struct HaloLinking {
  std::vector<Interval> rows;  ///< Of the input.
  double heaviest = 0;         ///< If positive, heavier particles in those rows do not link.
  double spacing = 0;          ///< Their mean spacing, in the run's units.
};

/// Where an isolated system lies in its host: estimates, in the run's units.
struct HostOrbit {
  std::array<double, 3> start{};   ///< The median of the particles.
  double size = 0;                 ///< Their median distance from it.
  std::array<double, 3> centre{};  ///< Of the potential that pulls them most; without one, `start`.
  double speed = 0;                ///< Of a circular orbit in the host, where they are.
  double reach = 0;  ///< How far from `centre` they travel, as seen along z. Set by read_labels.
};

/// A config joined with what its input file states. At most a sample of the particles has been
/// read.
struct Setup {
  /// With time.start, time.end, one of time.steps and time.accuracy, box.boundary, under pm and
  /// treepm gravity.mesh and box.size, and every other default filled in, but for the pipeline's
  /// variants and output.power_mesh. time.end equals time.start where steps is 0.
  Config config;
  Universe universe;
  ParticleLabels labels;         ///< Only `count` and `types` until read_labels has run.
  bool input_is_double = false;  ///< Whether the file holds its positions in double.
  std::unique_ptr<PhaseSpaceSource>
      source;  ///< Null where the device generates: periodic [generate].
  /// Every piece of the input, or the spectrum table: the files that no output may replace.
  std::vector<std::filesystem::path> input_files;

  // What read_labels needs of resolve_setup.
  std::shared_ptr<const ParticleFile> file;  ///< Null under [generate].
  bool length_unit_is_open = false;          ///< Mpc/h is assumed, unless the mass says kpc/h.

  Ranks ranks{};
  /// generate.spectrum, checked and scaled to z = 0; null where that is no table.
  std::shared_ptr<const TabulatedSpectrum> spectrum_table{};
  bool comoving_is_guessed = false;  ///< From a header without a flag, and not from the config.
  std::optional<HaloLinking> halo_linking{};  ///< Set by read_labels.

  /// Of the cubic lattice that the particles start near; 0 if there is none.
  int lattice_side = 0;
  // Of the particles that have any mass, once read_labels has run.
  double lightest_mass = 0;
  double heaviest_mass = 0;
  HostOrbit orbit{};
  std::shared_ptr<const NeutrinoResponse> neutrinos{};  ///< Null unless some have mass.

  /// The rows that this rank reads and writes, and holds the labels of.
  [[nodiscard]] Interval io_rows() const { return ranks.share(labels.count); }
};

/// Of an orbit in the whole mass, at the size of the box or of the system. It needs the masses.
/// For tracers, it is that of an orbit in the host, if that is known.
inline double typical_speed(const Setup& setup) {
  const Universe& universe = setup.universe;
  if (setup.config.gravity.method == GravityMethod::none && setup.orbit.speed > 0)
    return setup.orbit.speed;
  return std::sqrt(universe.gravitational_constant * setup.labels.total_mass /
                   (universe.isolated ? universe.radius : universe.box_size));
}

enum class Purpose { run, generate };  ///< To generate, only the start time is needed of [time].

/// Opens the input, settles every key against it and logs what was understood. Reads only
/// headers, and a sample of an isolated system's positions. Throws InputError.
Setup resolve_setup(Config config, Purpose purpose, const Log& log, const Ranks& ranks = {});

/// Likewise for a run whose input is not a file, but `particles`. The config must have an [input].
Setup resolve_setup(Config config, ParticleFile particles, const Log& log, const Ranks& ranks);

/// Every file that the run reads, its config too: no output may take the place of one.
std::vector<std::filesystem::path> files_read(const Setup& setup);

/// Reads or implies the masses and ids, and checks them and the total mass. Call it once the run
/// is known to fit in memory. It may still settle the units of a file that states none. It then
/// resolves what depends on the masses: the bulk velocity and the positions' precision. It is
/// collective.
void read_labels(Setup& setup, const Log& log);

}  // namespace gpusim
