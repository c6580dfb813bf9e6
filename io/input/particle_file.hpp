#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/config/config.hpp"
#include "io/input/remarks.hpp"
#include "io/input/storage/number_array.hpp"
#include "io/universe.hpp"
#include "layouts/particle_labels.hpp"

namespace gpusim {

/// Twice 4096^3, the finest mesh. One rank takes far fewer.
inline constexpr std::int64_t max_particles = std::int64_t{1} << 37;

/// Throws InputError, beginning with `where`, for no particles or more than max_particles.
void check_particle_count(double count, const std::string& where);

/// Whether a file comes from a comoving run. Only some writers record it.
enum class Comoving { unknown, no, likely, yes };

/// What a file says of itself, in its own units.
struct FileFacts {
  std::string format;
  std::vector<double> box_sides;  ///< None, one or three; positive.
  bool isolated = false;          ///< Only gpusim's own snapshots say so.
  Comoving comoving = Comoving::unknown;
  std::optional<double> time;  ///< The scale factor where `comoving` is likely or yes.
  CosmologyConfig cosmology;

  std::optional<CgsUnits> units;
  std::optional<double> gravitational_constant;
  std::optional<double> hubble_constant;
  bool may_be_in_kpc = false;  ///< The format's writers use kpc/h or Mpc/h without saying which.

  // How a comoving run must take the values.
  bool per_h = true;
  VelocityConvention velocity_convention = VelocityConvention::peculiar;
  bool conventions_are_stated = false;  ///< Otherwise the two above are the format's habit.

  std::optional<double> omega_radiation{};  ///< Where the density is stated, and not t_cmb.
  bool writer_assumes_radiation{};          ///< By default, whether it records that or not.
  double omega_neutrinos = 0;          ///< Of the massive ones, where it is stated beside omega_m.
  std::optional<int> neutrino_type{};  ///< The type that the format keeps for them.

  // What convert_units needs beside the arrays' own units.
  /// Where units say whether they are comoving, as yt's do: the a that makes them physical.
  std::optional<double> unit_scale_factor{};
  std::optional<StatedUnit> box_unit{};  ///< Where it is not that of the positions.
  std::string unread_units{};            ///< Where a comment speaks of units, to begin a message.
  /// If the run is comoving, the box and G are 1 and the velocities are dx/dt.
  bool has_tipsy_units = false;
  bool constant_is_attribute = false;  ///< G is no parameter of GADGET's, nor gpusim's own.

  /// Of the run that wrote one of gpusim's own snapshots. In any other file the method is "auto".
  GravityConfig gravity{};
  ExternalTables external{};
  bool is_evolved = false;   ///< That run had moved the particles.
  bool holds_halos = false;  ///< Its rows are halos, and so only a part of the box's mass.

  std::string unread_types{};       ///< Why a table's column of types was left unread.
  bool ids_may_have_flags = false;  ///< In their highest bits, even in a signed array.
};

/// Consecutive rows of the run that lie together in one file.
struct ParticleBlock {
  int type = 1;
  std::int64_t count = 0;
  VectorArrays position;
  VectorArrays velocity;  ///< Empty: at rest.
  std::optional<NumberArray> mass;
  std::optional<double> common_mass;  ///< Instead of `mass`. With neither, the run implies one.
  std::optional<NumberArray> id;
};

/// Throws InputError unless each array of `block` has a row for each particle.
void check_lengths(const ParticleBlock& block);

/// An input, understood and checked as far as its headers allow. It keeps no file open but an
/// .npz archive. Arrays that state a unit keep their stored values until convert_units has run.
struct ParticleFile {
  FileFacts facts;
  std::vector<ParticleBlock> blocks;  ///< In row order; none is empty.
  std::vector<TypeRange> types;
  std::int64_t count = 0;
  std::vector<std::filesystem::path> pieces;
  std::set<std::filesystem::path> linked_files{};  ///< Those of all its arrays.
};

/// Recognises the format by the contents. Throws InputError.
ParticleFile open_particle_file(const InputConfig& input, Remarks& remarks);

/// The value of input.velocity, input.mass or input.id that leaves the file's data unread.
inline constexpr std::string_view unread = "none";

}  // namespace gpusim
