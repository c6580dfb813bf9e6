#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include "kernels/backend/buffer.hpp"
#include "layouts/any_view.hpp"

namespace gpusim {

/// Tiled kernels count slots in 32 bits, and look a few blocks ahead.
inline constexpr std::int64_t kMostSlots = (std::int64_t{1} << 32U) - 4096;

/// Particles on a device, in one layout. A particle's index here is its slot.
class ParticleStore {
 public:
  ParticleStore(Device& device, const Mapping& mapping, std::int64_t count, bool with_mass)
      : device_(&device),
        mapping_(&mapping),
        count_(count),
        capacity_(count),
        with_mass_(with_mass) {
    for (int c = 0; c < kFieldCount; ++c) {
      columns_[c] = Buffer<Word>(device, stored_width(mapping, c, with_mass) * padded_count(count));
    }
  }

  /// For one rank's particles, whose count changes.
  static ParticleStore with_origins(Device& device, const Mapping& mapping, std::int64_t count,
                                    std::int64_t capacity, bool with_mass) {
    ParticleStore store(device, mapping, capacity, with_mass);
    store.origins_ = {device, std::max<std::int64_t>(capacity, 1)};
    store.count_ = count;
    return store;
  }

  /// The capacity that such a store is given, so that it seldom has to grow.
  static std::int64_t capacity_for(std::int64_t count) {
    return std::min(count + count / 20 + 256, kMostSlots);
  }

  /// Grows such a store to hold `count`, a column at a time.
  void reserve(std::int64_t count) {
    if (count <= capacity_) return;
    if (count > kMostSlots) throw std::runtime_error("a slab has 2^32 particles: use more ranks");
    capacity_ = capacity_for(count);
    for (int c = 0; c < kFieldCount; ++c) {
      grow(columns_[c], stored_width(*mapping_, c, with_mass_) * padded_count(capacity_));
    }
    grow(origins_, capacity_);
    if (remainders() != nullptr) grow(remainders_, capacity_);
  }

  /// Gives the positions remainders, all zero. They are kept by row, so no layout or order moves
  /// them.
  void extend() {
    remainders_ = {*device_, std::max<std::int64_t>(capacity_, 1)};
    device_->clear(remainders_.data(), remainders_.bytes());
  }

  static std::uint64_t bytes_for(const Mapping& mapping, std::int64_t count, bool with_mass) {
    std::uint64_t words = 0;
    for (int c = 0; c < kFieldCount; ++c) words += stored_width(mapping, c, with_mass);
    return words * padded_count(count) * sizeof(Word);
  }

  [[nodiscard]] Device& device() const { return *device_; }
  [[nodiscard]] const Mapping& mapping() const { return *mapping_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t capacity() const { return capacity_; }
  void set_count(std::int64_t count) { count_ = count; }
  [[nodiscard]] Origins origins() const { return {origins_.data()}; }
  [[nodiscard]] Vec3* remainders() const { return remainders_.data(); }
  [[nodiscard]] Buffer<Word>& column(int index) { return columns_[index]; }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_for(*mapping_, count_, with_mass_); }

  [[nodiscard]] std::uint64_t bytes_per_particle() const {
    return bytes_for(*mapping_, 1, with_mass_) / padded_count(1);
  }

  /// Views last until the particles are next reordered.
  [[nodiscard]] ColumnPointers pointers() const {
    ColumnPointers pointers;
    for (int c = 0; c < kFieldCount; ++c) pointers.column[c] = columns_[c].data();
    return pointers;
  }
  [[nodiscard]] AnyView view() const { return {*mapping_, pointers(), remainders()}; }

 private:
  static int stored_width(const Mapping& mapping, int index, bool with_mass) {
    const Column& column = mapping.columns[index];
    return column.holds_only_mass() && !with_mass ? 0 : column.width;
  }

  template <class T>
  void grow(Buffer<T>& values, std::int64_t size) {
    Buffer<T> larger(*device_, size);
    device_->copy(larger.data(), values.data(), values.bytes());
    values = std::move(larger);
  }

  Device* device_;
  const Mapping* mapping_;
  std::int64_t count_;
  std::int64_t capacity_;
  bool with_mass_;
  std::array<Buffer<Word>, kFieldCount> columns_;
  Buffer<std::uint64_t> origins_;
  Buffer<Vec3> remainders_;
};

}  // namespace gpusim
