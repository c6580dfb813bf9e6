#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpusim/force.hpp"
#include "gpusim/observer.hpp"
#include "gpusim/results.hpp"
#include "io/error.hpp"
#include "layouts/interval.hpp"

namespace gpusim::api {

/// Floats or doubles, side by side.
struct Numbers {
  const void* data = nullptr;
  bool is_double = false;

  Numbers() = default;
  Numbers(const float* values) : data(values) {}
  Numbers(const double* values) : data(values), is_double(true) {}
};

/// The caller's own particles, in the config's units. They are copied. The config then has neither
/// [generate] nor input.file, and all that docs/inputs.md says of plain arrays holds.
struct Particles {
  std::int64_t count = 0;  ///< On a communicator, this rank's, which follow the lower ranks'.
  Numbers position{};      ///< x, y, z for each.
  Numbers velocity{};      ///< Likewise, and peculiar. Without them, a static system is at rest.
  Numbers mass{};          ///< Without them, each has unit mass, or what omega_m implies.
  const std::uint64_t* id = nullptr;  ///< Without them, the particles count from 1.
  Memory memory = Memory::host;
};

struct Options {
  std::vector<std::string> overrides{};  ///< Each "table.key=value", as --set takes them.
  std::optional<Particles> particles{};
  ForceTerms force_terms{};  ///< Besides the particles' own gravity.
  std::ostream* log = nullptr;

  /// MPI_Comm_c2f(communicator), to share a periodic box among its ranks. All of them must then
  /// make every call of the simulation, and a failure on one throws on all.
  std::optional<int> communicator{};

  /// A cube in host memory, with z fastest, in the place of generate.noise. Each rank gives it all.
  std::span<const float> noise{};
};

/// It is called after each step, and returns whether to go on. If not, the run stops as soon as the
/// particles can be read, and can go on later with the same bits.
using Watcher = std::function<bool(const Moment&)>;

struct DensityMesh {
  int side = 64;
  /// Of an isolated run's cube. By default it lies about the system, and is pm's mesh, or else
  /// eight times the system's median radius at the start.
  std::optional<double> size{};
  std::optional<std::array<double, 3>> centre{};
};

/// As output.halo_masses and output.subhalos.
struct HaloParts {
  std::optional<bool> masses{};
  std::optional<bool> subhalos{};
};

/// As output.bound_types and output.bound_ids. With neither, the config's keys choose.
struct RemnantChoice {
  std::optional<std::vector<int>> types{};
  std::optional<std::vector<std::uint64_t>> ids{};
};

struct BoundRemnant : Remnant {
  std::vector<std::uint8_t> is_bound;  ///< 1 or 0 for each particle, in the input's order.
};

/// Particles that evolve under gravity. Any number can live in one process; if several threads call
/// them, the calls take turns. Times are scale factors in a comoving run.
class Simulation {
 public:
  /// From a config, whose [output] only splits steps and whose [checkpoint] has no effect.
  static Simulation from_file(const std::filesystem::path& config, const Options& options = {});
  static Simulation from_toml(std::string_view config, const Options& options = {});

  Simulation(Simulation&&) noexcept;
  Simulation& operator=(Simulation&&) noexcept;
  ~Simulation();

  /// It is called at every later moment at which it is due. Add it before the first step.
  void add_observer(std::shared_ptr<Observer> observer);

  /// One step: under treepm with adaptive steps, one of the long-range force. Throws at the end.
  void step();

  /// To a time up to time.end. As an output time does, it splits the step that it lies in.
  void advance_to(double time, const Watcher& watcher = {});

  /// To time.end. Reading the particles between steps, or not, changes no bit of the result.
  void run(const Watcher& watcher = {});

  [[nodiscard]] bool is_done() const;
  [[nodiscard]] double time() const;
  [[nodiscard]] std::int64_t steps() const;

  /// The input's rows that read() gives: all, or on a communicator an even share for each rank.
  [[nodiscard]] Interval rows() const;

  /// At time(), in the input's order: width_of(property) numbers for each of rows().
  [[nodiscard]] std::vector<double> read(Property property);
  void read(Property property, double* values, Memory memory = Memory::host);
  void read(Property property, float* values, Memory memory = Memory::host);

  /// Of each of rows(), in the config's units.
  [[nodiscard]] std::vector<double> masses() const;

  /// Where the run is. On one rank, arrays that lie there too are not staged on the host.
  [[nodiscard]] Memory memory() const;

  // These four are for one rank. What is left out is as the config's [output] has it.

  /// The comoving mass density on side^3 nodes, with z fastest, into memory().
  void density(const DensityMesh& mesh, float* values);
  [[nodiscard]] PowerSpectrum power_spectrum(std::optional<int> mesh = {},
                                             std::optional<bool> multipoles = {});
  [[nodiscard]] HaloCatalogue halos(std::optional<double> linking_length = {},
                                    std::optional<int> min_members = {},
                                    const HaloParts& parts = {});
  [[nodiscard]] BoundRemnant remnant(const RemnantChoice& among = {});

  /// Shows `use` all that has crossed the config's [lightcone] so far, which is kept in the host's
  /// memory. On a communicator, only the first rank's is called.
  void read_lightcone(const std::function<void(const Lightcone&)>& use);

  /// Likewise for output.merger_trees. They are in the units of trees.hdf5.
  void read_merger_trees(const std::function<void(const MergerTrees&)>& use);

  [[nodiscard]] Timings timings();

  /// Every warning so far. Look at them: a run that cannot be trusted says so here.
  [[nodiscard]] std::vector<std::string> warnings();

  /// Those of the warnings for which the command would exit with status 4: checks that failed
  /// although gpusim chose every setting that they depend on.
  [[nodiscard]] std::vector<std::string> failed_checks();

  /// Of the particles as they are stored. At the end, it is the command line's for that config.
  [[nodiscard]] std::uint64_t state_hash();

  /// As TOML, with every default filled in.
  [[nodiscard]] std::string config() const;

  /// What an observer reads the particles through.
  [[nodiscard]] Subject subject() const;

 private:
  class State;
  explicit Simulation(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace gpusim::api
