#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim {

// One struct for each table of the config file; keys.cpp has a row for each key. An empty
// optional is a key left to the input file or to a default that depends on the problem.

enum class VelocityConvention { peculiar, gadget };  ///< a dx/dt, or that over sqrt(a).

struct InputConfig {
  std::filesystem::path file;
  std::optional<std::string> group;
  std::vector<std::string> position;  ///< Dataset names: none, one table or three columns.
  std::vector<std::string> velocity;
  std::optional<std::string> mass;
  std::optional<std::string> id;
  std::optional<VelocityConvention> velocity_convention;
  std::optional<bool>
      per_h;               ///< Whether the file's lengths and masses are in units with h, as Mpc/h.
  bool check_mass = true;  ///< Refuse a total mass that disagrees with omega_m.
  bool convert_units = true;  ///< Heed the units of the file's arrays, and a G beside them.
  bool check_values = true;   ///< Refuse particles that cannot be meant.
  bool read_types = true;     ///< A table's column "type" holds the particle types.
  bool old_reading = false;   ///< Repeat the mistakes with which a stored run read its file.
};

enum class GeneratorKind { lpt, uniform, plummer, hernquist, king, nfw, galaxy };

/// Two spheres or galaxies on a Kepler orbit, on their way in.
struct MergerConfig {
  double separation = 0;
  double pericentre = 0;
  double eccentricity = 1;
  double mass_ratio = 1;  ///< The second sphere's over the first's.
};

enum class SpheroidKind { hernquist, nfw, plummer };

/// A galaxy's halo or bulge.
struct SpheroidConfig {
  SpheroidKind kind = SpheroidKind::hernquist;
  double mass = 0;
  double radius = 0;
  double truncation = 1000;  ///< In scale radii.
  std::int64_t count = 0;
};

/// The density goes as exp(-R / radius) sech^2(z / height).
struct DiscConfig {
  double mass = 0;
  double radius = 0;
  double height = 0;
  double toomre_q = 1.5;
  std::int64_t count = 0;
};

struct GenerateConfig {
  GeneratorKind kind = GeneratorKind::lpt;
  std::int64_t per_side = 0;  ///< lpt
  std::int64_t count = 0;     ///< All but lpt.
  std::uint64_t seed = 1;
  int order = 2;
  bool fixed = false;
  bool paired = false;
  std::optional<std::filesystem::path> spectrum_table;  ///< Absent: Eisenstein-Hu.

  // Spheres
  double mass = 1;           ///< Of all the particles.
  double radius = 1;         ///< The scale radius.
  double truncation = 1000;  ///< In scale radii.
  std::optional<MergerConfig> merger;

  // lpt, from a table
  bool normalise{};            ///< Scale it to cosmology.sigma8.
  double spectrum_redshift{};  ///< At which it holds.
  bool check_spectrum = true;  ///< Refuse one that cannot be meant.

  // Spheres
  double w0 = 6;  ///< king: the depth of the centre, over sigma^2.
  std::vector<double> position{0, 0, 0}, velocity{0, 0, 0};  ///< Of the centre of mass.
  bool equilibrium = true;  ///< Velocities heed the softening and the cut.

  // lpt: other fields than a seed's Gaussian one
  std::optional<std::filesystem::path> noise{};
  bool check_noise = true;  ///< Refuse one that is not white, with a variance of 1.
  double f_nl = 0;
  /// No key. A caller's cube stands for that file, and lasts until the particles are made.
  std::span<const float> noise_array{};

  // galaxy
  std::optional<SpheroidConfig> halo{}, bulge{};
  std::optional<DiscConfig> disc{};
  std::vector<double> inclination{}, node_angle{};  ///< In degrees: none, or one for each galaxy.
  bool check_equilibrium = true;                    ///< Refuse a model that has none.

  [[nodiscard]] bool is_isolated() const { return kind >= GeneratorKind::plummer; }
  [[nodiscard]] bool makes_spheres() const {
    return is_isolated() && kind != GeneratorKind::galaxy;
  }
};

struct Config;

struct ZoomConfig {
  std::filesystem::path parent;  ///< Its output folder.
  std::optional<double> time{};  ///< Of its output that has the halo.
  std::int64_t halo = 0;
  int refine = 4;
  double padding = 4;     ///< In R200c.
  int exact_side = 1024;  ///< Of the finest lattice that is made for the whole box.
  std::shared_ptr<const Config> of_parent{};  ///< No key. Null in a config that a run wrote.
};

enum class Boundary { periodic, isolated };

struct BoxConfig {
  std::optional<double> size;
  std::optional<Boundary> boundary;
};

struct UnitsConfig {
  std::optional<double> gravitational_constant;
  std::optional<double> length_cm;
  std::optional<double> mass_g;
  std::optional<double> velocity_cm_per_s;
};

enum class Sigma8Of { particles, matter };  ///< Matter includes the massive neutrinos.

struct CosmologyConfig {
  std::optional<double> omega_m, omega_lambda, omega_b, h, n_s, sigma8, w0, wa;
  std::optional<double> t_cmb{};  ///< In K.
  std::optional<double> n_eff{};
  std::vector<double> m_nu{};  ///< In eV; up to three.
  std::optional<Sigma8Of> sigma8_of{};
};

/// The errors that the user can accept.
struct AccuracyConfig {
  std::optional<double> power{};               ///< Relative, of P(k) at every output time,
  std::optional<double> k{};                   ///< up to this wave number.
  std::optional<std::int64_t> halo_members{};  ///< Counts above this M200c are right to 3 %.
};

enum class GravityMethod { automatic, pm, treepm, tree, direct, none };
enum class SofteningKernel { spline, plummer };
enum class Green { corrected, plain };  ///< The Green's function of the mesh force.

struct GravityConfig {
  GravityMethod method = GravityMethod::automatic;
  std::optional<int> mesh;   ///< Always empty for tree and direct.
  int assignment_order = 2;  ///< Cells that a cloud spans along an axis: cic 2, tsc 3, pcs 4.
  /// Plummer-equivalent and comoving: one value for all, or one for each GADGET type number.
  std::vector<double> softening;
  SofteningKernel kernel = SofteningKernel::spline;
  double tolerance = 1e-3;  ///< Rms force error over rms force.
  std::optional<Green> green{};
  std::optional<bool> lattice_correction{};
  bool balance_slabs = true;

  [[nodiscard]] bool has_mesh() const {
    return method == GravityMethod::pm || method == GravityMethod::treepm;
  }
  [[nodiscard]] bool has_tree() const {
    return method == GravityMethod::tree || method == GravityMethod::treepm;
  }
  /// 0 for pm.
  [[nodiscard]] double softening_of(int type) const {
    return softening.empty() ? 0 : softening.at(softening.size() == 1 ? 0 : type);
  }
};

/// One table [external.NAME]: see external_kinds.hpp.
struct ExternalConfig {
  std::string kind;
  std::map<std::string, double> values{};  ///< Of all its keys.
  std::array<double, 3> centre{};
  std::map<std::string, std::filesystem::path, std::less<>> files{};  ///< Of the keys given.
  bool has_centre = true;  ///< Or else the kind finds one.
};

using ExternalTables = std::map<std::string, ExternalConfig, std::less<>>;  ///< By "external.NAME".

enum class StepSpacing { linear, log };
enum class Integrator { automatic, leapfrog, fastpm, bullfrog, hermite };
enum class Stepping { individual, shared };

struct TimeConfig {
  std::optional<double> start;
  std::optional<double> end;
  std::optional<std::int64_t> steps;
  std::optional<double> accuracy;  ///< Of adaptive steps. With `steps`, of those within each.
  StepSpacing spacing = StepSpacing::linear;
  Integrator integrator = Integrator::automatic;
  std::vector<double> earlier_ends{};  ///< From which a finished run has been continued.
  std::optional<Stepping> stepping{};  ///< Only with `accuracy`.

  [[nodiscard]] bool runs_backwards() const { return start && end && *end < *start; }
  [[nodiscard]] bool has_fixed_steps() const { return steps && !accuracy; }
  /// Adaptive steps within each of `steps`.
  [[nodiscard]] bool has_long_steps() const { return steps && accuracy; }
};

enum class DeviceChoice { automatic, gpu, cpu };

struct PipelineConfig {
  DeviceChoice device = DeviceChoice::automatic;
  std::map<std::string, std::string> variants;  ///< The stage keys given, as "order" -> "tiles".
  std::uint64_t shuffle_seed = 1;
  std::int64_t shuffle_every = 1;
  bool tune = false;
  std::vector<std::filesystem::path> plugins{};
};

enum class Precision { automatic, single, twice, small };
enum class SnapshotFormat { gadget, arrays, swift };

enum class PictureView { automatic, remnant, orbit };

struct OutputConfig {
  std::filesystem::path dir = "out";
  std::vector<double> times;  ///< Ascending. The key `redshifts` arrives here as scale factors.
  bool times_from_redshifts = false;
  bool snapshots = true;
  Precision precision = Precision::automatic;
  SnapshotFormat format = SnapshotFormat::gadget;
  bool acceleration = false;  ///< Named in `fields`.
  bool potential = false;     ///< Named in `fields`.
  bool density = false;       ///< Named in `fields`.
  double subsample = 1;
  std::uint64_t subsample_seed = 1;
  std::int64_t diagnostics_every = 0;  ///< Steps; 0: only at the start and at output times.

  bool power_spectrum = false;
  std::optional<int> power_mesh;
  bool halos = false;
  double linking_length = 0.2;  ///< In mean spacings.
  int min_members = 20;
  bool halo_members = false;
  bool images = false;
  int image_size = 1024;
  std::int64_t frames_every = 0;  ///< Steps; 0: no frames.
  std::vector<int> halo_types{};  ///< The particle types that link.
  bool trace = false;
  bool bound = false;
  // Those that the remnant is sought among. Each turns `bound` on.
  std::vector<int> bound_types{};
  std::vector<std::int64_t> bound_ids{};
  std::vector<std::int64_t> bound_id_range{};  ///< The first and the last.
  bool profiles = false;
  PictureView view = PictureView::automatic;
  std::optional<double> view_width{};
  bool orbits = false;
  std::optional<std::int64_t> orbits_every{};  ///< Steps; 0: only at the start and at output times.
  std::vector<std::int64_t> orbit_ids{};

  // The first turns power_spectrum on, and the others halos.
  bool multipoles = false;
  bool halo_masses = false;
  bool subhalos = false;
  bool merger_trees = false;  ///< It turns subhalos on.

  bool were_halos_asked_for = false;  ///< No key. It outlasts `halos` where no files are written.
};

struct LightconeConfig {
  std::vector<double> observer{0, 0, 0};
  std::optional<double> redshift{};  ///< How deep it is.
  std::optional<bool> particles{};
  std::optional<int> nside{};  ///< Without it, there are no maps.
  int shells = 20;
  std::vector<double> source_redshifts{};
  std::optional<bool> rotate{};  ///< Turn and shift each shell of repeated boxes.
  bool halos = false;            ///< It turns output.merger_trees on.

  [[nodiscard]] bool has_particles() const { return particles.value_or(!nside && !halos); }
};

/// A zero switches a key off.
struct CheckpointConfig {
  double every_minutes = 30;
  std::int64_t every_steps = 0;
  double wall_limit_minutes = 0;  ///< From the start of the process.
};

/// What each task of a sweep's job array asks for.
struct SlurmConfig {
  std::optional<std::string> account, partition, memory, gpu_type;
  std::int64_t minutes = 60;
  int nodes = 1;
  int gpus = 1;                       ///< On each node.
  std::optional<int> ranks_per_node;  ///< By default, one for each GPU.
  int cpus = 4;                       ///< For each rank.
  std::vector<std::string> launcher{"mpirun"};
  std::int64_t warning_seconds = 120;
  std::optional<std::int64_t> at_once;
  std::optional<std::int64_t> max_array_size;
};

enum class PositionPrecision { automatic, single, extended, compact };

struct ParticlesConfig {
  PositionPrecision precision = PositionPrecision::automatic;
  int bytes = 12;                      ///< Of a compact particle: 12 or 8.
  bool subtract_bulk_velocity = true;  ///< Of an isolated system that moves nearly straight.
};

struct Config {
  std::optional<InputConfig> input;
  std::optional<GenerateConfig> generate;
  BoxConfig box;
  UnitsConfig units;
  std::optional<CosmologyConfig> cosmology;
  GravityConfig gravity;
  TimeConfig time;
  PipelineConfig pipeline;
  OutputConfig output;
  CheckpointConfig checkpoint{};
  SlurmConfig slurm{};
  bool has_sweep = false;  ///< This is then the config without its [sweep].
  ParticlesConfig particles{};
  std::vector<std::filesystem::path> source_files{};  ///< The config file and any members file.
  ExternalTables external{};
  std::optional<LightconeConfig> lightcone{};
  std::optional<AccuracyConfig> accuracy{};
  std::optional<ZoomConfig> zoom{};       ///< Instead of `input` or `generate`.
  std::vector<std::string> given_keys{};  ///< Each "table.key" that is not left to a default.
  std::vector<std::string> kept_keys{};   ///< Those of them that a resume took from its folder.
  bool is_resumed = false;       ///< No key. The run has begun, so its input is not judged again.
  std::string ambiguous_unit{};  ///< No key. The key of [units] that says mpc, taken as Mpc.

  [[nodiscard]] bool gives(std::string_view key) const;
  /// Whether the value is the user's own: given, not as "auto", and not kept from an earlier run.
  [[nodiscard]] bool is_users_choice(std::string_view key) const;
  [[nodiscard]] bool generates_lpt() const {
    return generate && generate->kind == GeneratorKind::lpt;
  }

  // These two keys, or their defaults.
  [[nodiscard]] Stepping stepping() const {
    const bool is_shared = gravity.method == GravityMethod::pm;
    return time.stepping.value_or(is_shared ? Stepping::shared : Stepping::individual);
  }
  [[nodiscard]] bool corrects_lattice() const {
    return gravity.method == GravityMethod::treepm &&
           gravity.lattice_correction.value_or(generates_lpt());
  }
  [[nodiscard]] bool has_individual_steps() const {
    return !time.has_fixed_steps() && stepping() == Stepping::individual;
  }
};

/// The variant names that each stage key of [pipeline] accepts.
using PipelineChoices = std::map<std::string, std::vector<std::string>>;

/// Reads `file` and applies `overrides`, each "table.key=value". Paths come back absolute.
/// Throws InputError for any fault that shows without the input file.
/// If it `has_own_particles`, the caller supplies arrays: [generate] and input.file are refused,
/// and `input->file` comes back as "arrays".
Config load_config(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                   const PipelineChoices& choices, bool has_own_particles = false);

/// As load_config, from text. Paths are relative to the working directory.
Config parse_config(std::string_view toml, const std::vector<std::string>& overrides,
                    const PipelineChoices& choices, bool has_own_particles);

/// From the text that a run wrote into its config.toml or a checkpoint. Its keys need not go
/// together, nor its files and variants exist.
Config parse_written_config(std::string_view toml);

/// TOML that states every key that has a value or a default in `config`, but for [slurm]. Its
/// numbers read back bit for bit.
std::string to_toml(const Config& config);

}  // namespace gpusim
