#pragma once

#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "kernels/particles/readout.hpp"

// Columns that only the tests know of, filled with values that tell the particles apart.

namespace gpusim::test {

inline constexpr DeclaredColumn<Word> kWideMarks("wide_marks", 4, Saved::yes);
inline constexpr DeclaredColumn<std::uint8_t> kByteMarks("byte_marks", 2, Saved::yes);
inline constexpr DeclaredColumn<float> kUnsavedMarks("unsaved_marks", 1, Saved::no);
inline const ColumnSpecs kMarkedColumns{kWideMarks, kByteMarks, kUnsavedMarks};

/// The global index of the particle in each slot.
inline std::vector<std::uint64_t> indices_by_slot(const ParticleStore& particles) {
  const std::int64_t count = particles.count();
  const FieldView rows = particles.view()[Field::row];
  const std::vector<std::uint64_t> of_row = read_global_indices(particles, {0, count});
  const std::int64_t words = count == 0 ? 0 : &rows[count - 1] - rows.first + 1;
  std::vector<Word> column = download(particles.device(), rows.first, words);
  const FieldView on_host{column.data(), rows.width, rows.lanes};
  std::vector<std::uint64_t> indices(count);
  for (std::int64_t slot = 0; slot < count; ++slot) indices[slot] = of_row.at(on_host[slot]);
  return indices;
}

/// What one member of a column should hold, by slot.
template <class T>
std::vector<T> marks(const ParticleStore& particles, int member) {
  std::vector<T> values;
  for (const std::uint64_t index : indices_by_slot(particles))
    values.push_back(static_cast<T>(static_cast<Word>(index * 2654435761U) >> member));
  return values;
}

template <class T>
void mark(const ParticleStore& particles, const DeclaredColumn<T>& column) {
  for (int member = 0; member < column.width && particles.count() > 0; ++member) {
    const std::vector<T> values = marks<T>(particles, member);
    particles.device().copy(&particles[column](0, member), values.data(),
                            values.size() * sizeof(T));
    particles.device().synchronize();
  }
}

template <class T>
bool has_marks(const ParticleStore& particles, const DeclaredColumn<T>& column) {
  for (int member = 0; member < column.width && particles.count() > 0; ++member) {
    if (download(particles.device(), &particles[column](0, member), particles.count()) !=
        marks<T>(particles, member)) {
      return false;
    }
  }
  return true;
}

inline void mark_all(const ParticleStore& particles) {
  mark(particles, kWideMarks);
  mark(particles, kByteMarks);
  mark(particles, kUnsavedMarks);
}

inline void expect_all_marks(const ParticleStore& particles) {
  EXPECT_TRUE(has_marks(particles, kWideMarks));
  EXPECT_TRUE(has_marks(particles, kByteMarks));
  EXPECT_TRUE(has_marks(particles, kUnsavedMarks));
}

}  // namespace gpusim::test
