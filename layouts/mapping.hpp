#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <initializer_list>

#include "layouts/particle.hpp"

namespace gpusim {

/// One allocation, holding the same fields of every particle.
struct Column {
  int width = 0;
  std::array<Field, kFieldCount> fields{};

  constexpr Column() = default;
  constexpr Column(std::initializer_list<Field> members) {
    for (const Field field : members) fields[width++] = field;
  }

  /// Such a column is left out where all masses are equal.
  [[nodiscard]] constexpr bool holds_only_mass() const {
    return width == 1 && fields[0] == Field::mass;
  }
};

/// Where a field lies: which column, and which of that column's fields it is.
struct Place {
  int column = -1;
  int member = -1;
};

/// How particles lie in memory. A column is a sequence of blocks of `lanes` particles. A block
/// holds its first field for all its particles, then its second, and so on.
struct Mapping {
  const char* name = "";
  const char* description = "";
  int lanes = 1;  ///< A power of two, at most kCountGranule.
  std::array<Column, kFieldCount> columns{};

  [[nodiscard]] constexpr int column_count() const {
    int count = 0;
    while (count < kFieldCount && columns[count].width > 0) ++count;
    return count;
  }

  [[nodiscard]] constexpr Place place(Field field) const {
    for (int column = 0; column < kFieldCount; ++column) {
      for (int member = 0; member < columns[column].width; ++member) {
        if (columns[column].fields[member] == field) return {column, member};
      }
    }
    return {};
  }

  [[nodiscard]] constexpr bool holds_each_field_once() const {
    int words = 0;
    for (const Column& column : columns) words += column.width;
    for (int field = 0; field < kFieldCount; ++field) {
      const int column = place(static_cast<Field>(field)).column;
      if (column < 0 || column >= column_count()) return false;
    }
    return words == kFieldCount;
  }
};

/// A column has a capacity that is a multiple of this, so that every block is whole.
inline constexpr int kCountGranule = 128;

constexpr std::int64_t padded_count(std::int64_t count) {
  return (count + kCountGranule - 1) / kCountGranule * kCountGranule;
}

/// The word of a column that holds `member` of the particle in `slot`.
GPUSIM_HD constexpr std::int64_t word_index(std::int64_t slot, int member, int width, int lanes) {
  const std::int64_t lane = slot & (lanes - 1);
  return (slot - lane) * width + std::int64_t{member} * lanes + lane;
}

template <class T>
concept Layout = std::same_as<decltype(T::mapping), const Mapping> &&
                 T::mapping.holds_each_field_once() &&
                 (kCountGranule % T::mapping.lanes == 0);

}  // namespace gpusim
