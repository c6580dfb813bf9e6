#pragma once

#include <algorithm>
#include <span>

#include "kernels/pairs/source_tile.hpp"
#include "kernels/pairs/walk_rules.hpp"

// What the CPU's walk judges in its vector registers, and lists without a branch.

namespace gpusim {

inline constexpr int kSourceBatch = 64;

/// Indices. Adding one costs the same whether it is wanted or not, and so needs no branch.
template <int kCapacity>
struct IndexList {
  std::uint32_t items[kCapacity + 1];
  std::int64_t count = 0;  ///< Of another type than the items, so that it stays in a register.

  void add_if(int wanted, std::uint32_t index) {
    items[count] = index;
    count += wanted;
  }

  /// Removes the last few. They can be read until another is added.
  std::span<const std::uint32_t> pop(std::int64_t most) {
    const std::int64_t taken = std::min(count, most);
    count -= taken;
    return {items + count, static_cast<std::size_t>(taken)};
  }
};

/// Sources, and what was ruled of each.
struct alignas(64) SourceBatch {
  template <class Value>
  using Column = Value[kSourceBatch + kLanes];

  Column<float> x{}, y{}, z{}, mass{}, radius{}, error{}, least_softening{}, softening{};
  Column<std::uint32_t> name{}, first{}, count{};
  Column<int> opens{}, is_expanded{}, is_quadrupole{}, is_point{}, is_softened{};
  Column<Vec3> remainder{};
  std::int64_t size = 0;

  [[nodiscard]] int padded_size() const {
    return static_cast<int>(size + kLanes - 1) / kLanes * kLanes;
  }
  [[nodiscard]] GPUSIM_HD Body body(int i) const { return {{x[i], y[i], z[i]}, mass[i]}; }
  [[nodiscard]] GPUSIM_HD TreeNode node(int i) const {
    return {body(i), radius[i], error[i], first[i], count[i]};
  }

  GPUSIM_HD void move(std::int64_t i, const Vec3& to) {
    x[i] = to.x;
    y[i] = to.y;
    z[i] = to.z;
  }

  void add(std::uint32_t index, const Body& body) {
    move(size, body.position);
    mass[size] = body.mass;
    name[size++] = index;
  }

  GPUSIM_HD void rule(int i, const Ruling& ruling) {
    opens[i] = static_cast<int>(ruling.opens);
    is_expanded[i] = static_cast<int>(ruling.is_expanded);
    is_quadrupole[i] = static_cast<int>(ruling.is_quadrupole);
    is_point[i] = static_cast<int>(ruling.is_point);
    is_softened[i] = static_cast<int>(ruling.is_softened);
  }
};

}  // namespace gpusim
