#pragma once

#include <functional>
#include <string>
#include <vector>

#include "io/input/plain/tables.hpp"

namespace gpusim {

enum class PlainField { position, velocity, momentum, mass, id };

/// Whether people use `name` for the whole of `field`. Case and punctuation do not count.
bool is_name_of(PlainField field, const std::string& name);

/// The entries that might hold a vector field, by their names.
struct VectorMatches {
  std::vector<std::vector<TableEntry>> complete;  ///< Each is one entry, or three for x, y and z.
  std::vector<TableEntry> partial;                ///< Components that lack a sibling,
  char missing_axis = 'x';                        ///< and the first axis that is lacking.
};

VectorMatches match_vector(const hdf5::Group& root, const Table& table, PlainField field);

/// Each complete reading of any field: one entry, or three.
std::vector<std::vector<TableEntry>> match_field(const hdf5::Group& root, const Table& table,
                                                 PlainField field);

// The same for a table in any format. `is_vector` decides whether "x" or "v" is a whole vector.
using IsVector = std::function<bool(const TableEntry&)>;
VectorMatches match_vector(const IsVector& is_vector, const Table& table, PlainField field);
std::vector<std::vector<TableEntry>> match_field(const IsVector& is_vector, const Table& table,
                                                 PlainField field);
bool is_vector_entry(const hdf5::Group& root, const TableEntry& entry);

/// Of the field's unit.
UnitPowers powers_of(PlainField field);

}  // namespace gpusim
