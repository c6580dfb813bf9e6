#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/input/plain/tables.hpp"

namespace gpusim {

enum class PlainField { position, velocity, momentum, mass, id, type };

/// Whether people use `name` for the whole of `field`. Case and punctuation do not count.
bool is_name_of(PlainField field, const std::string& name);

/// The entries that might hold a vector field, by their names.
struct VectorMatches {
  std::vector<std::vector<TableEntry>> complete;  ///< Each is one entry, or three for x, y and z.
  std::vector<TableEntry> partial;                ///< Components that lack a sibling,
  char missing_axis = 'x';                        ///< and the first axis that is lacking.
};

/// It decides whether "x" or "v" is a whole vector. An HDF5 file has is_vector_entry() for that.
using IsVector = std::function<bool(const TableEntry&)>;
bool is_vector_entry(const hdf5::Group& root, const TableEntry& entry);

VectorMatches match_vector(const IsVector& is_vector, const Table& table, PlainField field);

/// Each complete reading of any field: one entry, or three.
std::vector<std::vector<TableEntry>> match_field(const IsVector& is_vector, const Table& table,
                                                 PlainField field);

/// Whether the entries' names have their capitals in the same places, as x, y and z do.
bool are_spelled_alike(const std::vector<TableEntry>& entries);

/// Whether two readings have the same names but for case and punctuation.
bool are_namesakes(const std::vector<TableEntry>& first, const std::vector<TableEntry>& second);

/// Of the field's unit.
UnitPowers powers_of(PlainField field);

}  // namespace gpusim
