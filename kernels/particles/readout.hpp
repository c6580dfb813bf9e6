#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/backend/fold.hpp"
#include "kernels/particles/force_field.hpp"
#include "kernels/particles/workspace.hpp"

// Reads results without changing them. Output goes straight to staging memory.

namespace gpusim {

/// Lists the slot of each row in work.spare. Returns null where the two are the same.
const std::uint32_t* index_rows(Workspace& work);

std::vector<std::uint64_t> read_global_indices(const ParticleStore& particles,
                                               const Interval& rows);

/// The rows of those of the input's particles that this rank has. `global_indices` must ascend, and
/// keeps only those.
std::vector<Row> find_rows(const ParticleStore& particles,
                           std::vector<std::uint64_t>& global_indices);

/// `remainder` is that of an extended position. A whole velocity is the sum of its two quantities.
enum class Quantity { position, velocity, force, remainder, velocity_remainder };

struct MotionSums;

/// Where the particles are, and the force on them.
struct ReadoutSource {
  const ParticleStore* particles = nullptr;
  const std::uint32_t* slot_of_row = nullptr;
  ForceField forces{};  ///< Needed for forces, potentials, and a kick that is not zero.
  MassSource masses{};
  float kick = 0;  ///< These two bring the velocities to the time of the positions.
  float far_kick = 0;
  const MotionSums* exact_motion = nullptr;  ///< On the host, if the propagator has its own sums.

  template <int Order>
  [[nodiscard]] GPUSIM_HD Vec3 velocity(const AnyView& view, std::int64_t slot) const {
    return forces.kicked<Order>(view, slot, kick, far_kick);
  }

  /// With its remainder, if it has one. Such a run has no long-range kicks.
  template <int Order>
  [[nodiscard]] GPUSIM_HD Triple<double> exact_velocity(const AnyView& view,
                                                        std::int64_t slot) const {
    if (!view.has_velocity_remainders()) return in_doubles(velocity<Order>(view, slot));
    const Triple<double> stored = view.exact_velocity(slot);
    return kick == 0 ? stored : multiply_add(kick, forces.force<Order>(view, slot), stored);
  }
};

/// A list of rows of either width, in memory that the device reads. Null stands for 0, 1, 2, ...
class RowList {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  RowList(std::nullptr_t) {}
  RowList(const Row* rows) : narrow_(rows) {}
  RowList(const std::int64_t* rows) : wide_(rows) {}
  // NOLINTEND(google-explicit-constructor)

  GPUSIM_HD std::int64_t operator[](std::int64_t i) const {
    return narrow_ != nullptr ? narrow_[i] : wide_ != nullptr ? wide_[i] : i;
  }

 private:
  const Row* narrow_ = nullptr;
  const std::int64_t* wide_ = nullptr;
};

/// Writes x, y, z for `count` rows: rows[first], rows[first + 1], ...
void read_vectors(const ReadoutSource& source, Quantity quantity, RowList rows, std::int64_t first,
                  std::int64_t count, float* triples);

/// Likewise, one potential for each row.
void read_potentials(const ReadoutSource& source, RowList rows, std::int64_t first,
                     std::int64_t count, float* values);

/// Writes some members of a declared column for each of `count` rows from `first`. A float holds
/// the bits of AnyColumn::get().
void read_column(const ReadoutSource& source, const ColumnSpec& column, const Interval& members,
                 std::int64_t first, std::int64_t count, float* values);

/// Writes the fixed-point mass in each cell of whole planes.
void read_density(Device& device, const DensityField& field, int first_plane, int planes,
                  std::uint64_t* cells);

/// A hash of the ids, positions and velocities of all particles, whatever their order, where the
/// ids count up from `first_id` by global index.
std::uint64_t hash_particles(const ParticleStore& particles, std::uint64_t first_id = 0);

/// What the rows from `first` add to that hash, where their ids are listed.
std::uint64_t hash_rows(const ParticleStore& particles, const std::uint32_t* slot_of_row,
                        std::int64_t first, std::int64_t count, const std::uint64_t* ids);

/// It counts over all ranks.
std::uint64_t count_non_finite(const FoldScratch& fold_scratch, const ParticleStore& particles);

/// The sum of the particles' fixed-point masses.
std::uint64_t sum_fixed_mass(const ParticleStore& particles, MassSource masses);

}  // namespace gpusim
