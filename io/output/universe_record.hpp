#pragma once

#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "io/universe.hpp"

// What every product records of its run: the box, G, the units and the whole cosmology. The names
// are the same in each kind of file, and GADGET's where it has them.

namespace gpusim {

namespace hdf5 {
class Object;
}

nlohmann::ordered_json record_as_json(const Universe& universe);

/// As attributes.
void write_record(const hdf5::Object& object, const Universe& universe);

/// Names and single numbers, which read back bit for bit. Every cosmology has the same names, with
/// NeutrinoMass1 to NeutrinoMass3 and the flag Sigma8OfMatter.
std::vector<std::pair<std::string, std::string>> record_as_numbers(const Universe& universe);

/// Those as the last columns of a CSV file, where readers of the others do not mind them. Both
/// texts begin with a comma.
struct RecordColumns {
  std::string titles, values;
};
RecordColumns record_as_columns(const Universe& universe);

}  // namespace gpusim
