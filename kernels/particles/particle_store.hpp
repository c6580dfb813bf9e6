#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "kernels/backend/buffer.hpp"
#include "kernels/particles/compact_store.hpp"
#include "layouts/any_view.hpp"

namespace gpusim {

/// Tiled kernels count slots in 32 bits, and look a few blocks ahead.
inline constexpr std::int64_t kMostSlots = (std::int64_t{1} << 32U) - 4096;

/// What each particle holds, whatever the layout.
struct ParticleFormat {
  bool with_mass = false;
  Codec codec = Codec::single;
  bool with_global_indices = false;  ///< For one rank's particles among several.
  ColumnSpecs declared{};            ///< Apart from the codec's.
  CompactFormat compact{};           ///< Only for that codec.

  /// Adds those of `more` that it lacks. Throws if two different columns have one name.
  [[nodiscard]] ParticleFormat with(const ColumnSpecs& more) const;

  /// The codec's column, if it has one, and then the declared ones.
  [[nodiscard]] ColumnSpecs columns() const;
};

/// Particles on a device, in one layout. A particle's index here is its slot.
class ParticleStore {
 public:
  /// Its capacity is `count`, or `capacity` if that is larger.
  ParticleStore(Device& device, const Mapping& mapping, std::int64_t count,
                const ParticleFormat& format, std::int64_t capacity = 0);

  /// What a store of that capacity allocates.
  static std::uint64_t bytes_for(const Mapping& mapping, std::int64_t capacity,
                                 const ParticleFormat& format);

  /// The capacity to give a store whose count changes, so that it seldom has to grow.
  static std::int64_t capacity_for(std::int64_t count) {
    return std::min(count + count / 20 + 256, kMostSlots);
  }

  /// Grows to hold `count`, a column at a time.
  void reserve(std::int64_t count);

  /// Adds those of the columns that it lacks, filled with zeros.
  void declare(const ColumnSpecs& columns);

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Mapping& mapping() const { return *mapping_; }
  [[nodiscard]] const ParticleFormat& format() const { return format_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t capacity() const { return capacity_; }
  void set_count(std::int64_t count) { count_ = count; }
  [[nodiscard]] GlobalIndices global_indices() const { return {global_indices_.data()}; }

  /// One of the layout's.
  [[nodiscard]] Buffer<Word>& column(int index) { return fields_[index]; }

  [[nodiscard]] bool is_compact() const { return format_.codec == Codec::compact; }
  [[nodiscard]] CompactStore& compact() { return compact_; }
  [[nodiscard]] const CompactStore& compact() const { return compact_; }

  /// What a reordering moves.
  [[nodiscard]] std::uint64_t bytes() const;

  /// In the layout alone.
  [[nodiscard]] std::uint64_t bytes_per_particle() const;

  // Views last until the particles are next reordered, or the store grows.

  [[nodiscard]] ParticlePointers pointers() const;
  [[nodiscard]] AnyView view() const { return {*mapping_, pointers()}; }
  [[nodiscard]] ColumnTable declared_columns() const;

  /// Both throw unless the column has been declared.
  [[nodiscard]] AnyColumn find(const ColumnSpec& column) const;
  template <class T>
  [[nodiscard]] ColumnView<T> operator[](const DeclaredColumn<T>& column) const {
    const AnyColumn found = find(column);
    return {reinterpret_cast<T*>(found.first), found.stride};
  }

 private:
  struct Declared {
    ColumnSpec spec;
    Buffer<std::uint8_t> values;

    Declared(Device& device, const ColumnSpec& column, std::int64_t capacity);
    [[nodiscard]] AnyColumn view() const;
  };

  Device* device_;
  const Mapping* mapping_;
  ParticleFormat format_;
  std::int64_t count_;
  std::int64_t capacity_ = 0;
  std::array<Buffer<Word>, kFieldCount> fields_;
  Buffer<std::uint64_t> global_indices_;  ///< By row.
  std::vector<Declared> declared_;        ///< In the order of format_.columns().
  CompactStore compact_;
};

}  // namespace gpusim
