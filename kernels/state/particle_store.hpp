#pragma once

#include <array>
#include <cstdint>

#include "kernels/backend/buffer.hpp"
#include "layouts/any_view.hpp"

namespace gpusim {

/// Particles on a device, in one layout. A particle's index here is its slot.
class ParticleStore {
 public:
  ParticleStore(Device& device, const Mapping& mapping, std::int64_t count, bool with_mass)
      : device_(&device), mapping_(&mapping), count_(count) {
    for (int c = 0; c < kFieldCount; ++c) {
      columns_[c] = Buffer<Word>(device, stored_width(mapping, c, with_mass) * padded_count(count));
    }
  }

  static std::uint64_t bytes_for(const Mapping& mapping, std::int64_t count, bool with_mass) {
    std::uint64_t words = 0;
    for (int c = 0; c < kFieldCount; ++c) words += stored_width(mapping, c, with_mass);
    return words * padded_count(count) * sizeof(Word);
  }

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Mapping& mapping() const { return *mapping_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] Buffer<Word>& column(int index) { return columns_[index]; }

  [[nodiscard]] std::uint64_t bytes() const {
    std::uint64_t total = 0;
    for (const Buffer<Word>& column : columns_) total += column.bytes();
    return total;
  }

  [[nodiscard]] std::uint64_t bytes_per_particle() const { return bytes() / padded_count(count_); }

  /// Views last until the particles are next reordered.
  [[nodiscard]] ColumnPointers pointers() const {
    ColumnPointers pointers;
    for (int c = 0; c < kFieldCount; ++c) pointers.column[c] = columns_[c].data();
    return pointers;
  }
  [[nodiscard]] AnyView view() const { return {*mapping_, pointers()}; }

 private:
  static int stored_width(const Mapping& mapping, int index, bool with_mass) {
    const Column& column = mapping.columns[index];
    return column.holds_only_mass() && !with_mass ? 0 : column.width;
  }

  Device* device_;
  const Mapping* mapping_;
  std::int64_t count_;
  std::array<Buffer<Word>, kFieldCount> columns_;
};

}  // namespace gpusim
