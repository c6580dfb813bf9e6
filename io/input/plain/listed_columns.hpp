#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/input/plain/assign_columns.hpp"
#include "io/text/cells.hpp"

namespace gpusim {

/// A column of a text table or a data frame, or an array of NumPy's.
struct ListedColumn {
  std::string title;  ///< It may end in a unit, as "x [kpc]" does. Empty if there is none.
  /// One array of width 1, or a vector for each particle. It throws InputError if the column holds
  /// something else, which matters only if the column is wanted.
  std::function<VectorArrays()> arrays;
  bool is_vector = false;
  std::string unit{};      ///< Where the file gives it apart from the title.
  bool is_beside = false;  ///< It is no part of the table, but an array that is listed after it.
};

/// Whether the titles name the positions, by custom or as `input` says.
bool names_positions(const std::vector<std::string>& titles, const InputConfig& input);

/// The config may also name columns by their numbers, from 1. If none has a title, their meaning is
/// inferred from their number and their values.
ParticleFile assign_listed_columns(std::vector<ListedColumn> columns,
                                   const std::filesystem::path& file, const std::string& where,
                                   const InputConfig& input, Remarks& remarks);

/// `input` with the numbers of the columns filled in, for a table without titles: positions, then
/// perhaps velocities, with a mass or a running id before or after them. Throws InputError unless
/// the first rows allow exactly one such reading. The table is the first `width` entries.
InputConfig infer_columns(const ColumnSource& source, std::size_t width, InputConfig input,
                          Remarks& remarks);

}  // namespace gpusim
