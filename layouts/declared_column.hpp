#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "layouts/particle.hpp"

// A propagator, a force term or a codec may keep values of its own for each particle:
//
//   inline constexpr DeclaredColumn<float> kJerk("jerk", 3, Saved::yes);
//
// It lists that in its columns(), and reads it as particles[kJerk](slot, axis). The values start at
// zero, and follow their particle through every reordering and migration. Under every layout, each
// member of a column is an array by slot.

namespace gpusim {

/// Whether checkpoints hold a column.
enum class Saved { no, yes };

struct ColumnSpec {
  std::string_view name;  ///< Unique in a run. Checkpoints know the column by it.
  int width = 0;          ///< The members that a particle has.
  int member_bytes = sizeof(Word);
  Saved saved = Saved::no;

  bool operator==(const ColumnSpec&) const = default;
};

using ColumnSpecs = std::vector<ColumnSpec>;

template <class T>
struct DeclaredColumn : ColumnSpec {
  static_assert(sizeof(T) == sizeof(Word) || sizeof(T) == 1, "a member is a word or a byte");

  constexpr DeclaredColumn(std::string_view column_name, int members, Saved is_saved)
      : ColumnSpec{column_name, members, sizeof(T), is_saved} {}
};

template <class T>
struct ColumnView {
  T* first = nullptr;
  std::int64_t stride = 0;  ///< From one member's array to the next.

  [[nodiscard]] GPUSIM_HD T& operator()(std::int64_t slot, int member = 0) const {
    return first[member * stride + slot];
  }
};

/// A declared column of any type, whose members are read and written as words.
struct AnyColumn {
  std::uint8_t* first = nullptr;
  std::int64_t stride = 0;  ///< In members, as in ColumnView.
  int width = 0;
  int member_bytes = 0;

  [[nodiscard]] GPUSIM_HD std::uint8_t* address(std::int64_t slot, int member) const {
    return first + (member * stride + slot) * member_bytes;
  }
  [[nodiscard]] GPUSIM_HD Word get(std::int64_t slot, int member) const {
    const std::uint8_t* at = address(slot, member);
    return member_bytes == 1 ? *at : *reinterpret_cast<const Word*>(at);
  }
  GPUSIM_HD void set(std::int64_t slot, int member, Word value) const {
    std::uint8_t* at = address(slot, member);
    if (member_bytes == 1) {
      *at = static_cast<std::uint8_t>(value);
    } else {
      *reinterpret_cast<Word*>(at) = value;
    }
  }
};

/// All the declared columns of some particles, for a kernel that moves particles whole.
struct ColumnTable {
  static constexpr int kMostColumns = 16;

  int count = 0;
  AnyColumn columns[kMostColumns];

  /// Calls visit(column, member) for each member of each column, in the order of declaration.
  template <class Visit>
  GPUSIM_HD void for_each_member(Visit visit) const {
    GPUSIM_NO_UNROLL
    for (int c = 0; c < count; ++c) {
      for (int member = 0; member < columns[c].width; ++member) visit(columns[c], member);
    }
  }
};

}  // namespace gpusim
