#pragma once

#include <cstdint>

#include "kernels/particles/particle_store.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/ranks/neighbours.hpp"

namespace gpusim {

/// Direct summation adds up this many sources before it adds them to a total.
inline constexpr int kSourceBlock = 512;

/// Reads bodies by an index: below `slots` it is a particle's slot, and from there on a row.
struct BodyReader {
  FieldView x, y, z, fixed_mass, rows;
  float common_fixed_mass;  ///< Zero where each particle has its own.
  float fixed_mass_unit;
  std::int64_t slots;
  const Body* packed;
  ColumnView<float> remainders;  ///< These two are null unless the positions are extended.
  const Vec3* packed_remainders;

  [[nodiscard]] GPUSIM_HD Vec3 position(std::int64_t i) const {
    return i < slots ? Vec3{x.get(i), y.get(i), z.get(i)} : packed[i - slots].position;
  }
  [[nodiscard]] GPUSIM_HD Vec3 remainder(std::int64_t i) const {
    return i < slots ? Vec3{remainders(i, 0), remainders(i, 1), remainders(i, 2)}
                     : packed_remainders[i - slots];
  }
  [[nodiscard]] GPUSIM_HD float mass(std::int64_t i) const {
    if (i >= slots) return packed[i - slots].mass;
    return (common_fixed_mass > 0 ? common_fixed_mass : fixed_mass.get(i)) * fixed_mass_unit;
  }
  [[nodiscard]] GPUSIM_HD Row row(std::int64_t i) const {
    return i < slots ? rows[i] : static_cast<Row>(i);
  }
};

/// Arrays of bodies by row. Only extended positions have remainders.
struct PackedBodies {
  Body* bodies = nullptr;
  Vec3* remainders = nullptr;
};

/// How many remainders so many positions have.
inline std::int64_t remainder_count(const Problem& problem, std::int64_t positions) {
  return problem.is_extended() ? positions : 0;
}

/// The particles as the pair force sees them, and what it finds, both by row. Since rows do not
/// depend on the layout or the order, neither does anything that is computed from these. Among
/// several ranks, copies of the neighbours' bodies follow this rank's own.
class Bodies {
 public:
  Bodies(Device& device, const Problem& problem) : Bodies(device, problem, 0) {}

  /// With `slots`, up to so many of the rank's own are read where they lie, and only the copies are
  /// packed. That serves a tree, which makes a copy in its own order.
  Bodies(Device& device, const Problem& problem, std::int64_t slots);

  void pack(const ParticleStore& particles);

  /// Where they have slots: also packs them, into `scratch`, which data() and remainders() then
  /// give.
  void pack_into(const ParticleStore& particles, const PackedBodies& scratch);

  /// After pack(). There must be capacity for the `copies` that `neighbours` has planned.
  void add_copies(const ParticleStore& particles, Neighbours& neighbours, std::int64_t copies);

  void set_tolerance(float tolerance) { problem_.tolerance = tolerance; }

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] std::int64_t count() const { return problem_.count; }
  [[nodiscard]] std::int64_t own_count() const { return own_count_; }
  [[nodiscard]] std::int64_t capacity() const { return capacity_; }
  [[nodiscard]] std::int64_t slots() const { return slots_; }
  [[nodiscard]] const BodyReader& reader() const { return reader_; }
  [[nodiscard]] GlobalIndices global_indices() const { return {global_indices_.data()}; }

  /// Followed, to a whole number of blocks, by massless ones too far away to exert a force with any
  /// mass.
  [[nodiscard]] const Body* data() const { return packed_.bodies; }
  [[nodiscard]] std::int64_t padded_size() const { return bodies_.size(); }

  /// Of the positions in data(), if they are extended; else null.
  [[nodiscard]] const Vec3* remainders() const { return packed_.remainders; }
  [[nodiscard]] Acceleration* accelerations() const { return accelerations_.data(); }

 private:
  static std::int64_t padded(std::int64_t count) {
    return (count + kSourceBlock - 1) / kSourceBlock * kSourceBlock;
  }

  static std::int64_t index_count(const Problem& problem) {
    return problem.ranks.are_several() ? problem.count : 0;
  }

  Device* device_;
  Problem problem_;
  std::int64_t own_count_;
  std::int64_t capacity_;
  std::int64_t slots_;
  Buffer<std::uint64_t> global_indices_;
  Buffer<Body> bodies_;
  Buffer<Acceleration> accelerations_;
  Buffer<Vec3> remainders_;
  PackedBodies packed_;
  BodyReader reader_{};
};

}  // namespace gpusim
