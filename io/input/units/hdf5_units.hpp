#pragma once

#include <optional>
#include <string>

#include "io/hdf5/object.hpp"
#include "io/text/unit.hpp"

namespace gpusim {

/// The first attribute whose name is one of `plain_names` when case and punctuation are dropped.
std::optional<std::string> find_attribute(const hdf5::Object& owner,
                                          std::initializer_list<std::string_view> plain_names);

/// The unit in a dataset's or group's own attributes: a text, or the factor to SI or cgs that
/// openPMD, EAGLE, AREPO and SWIFT write, which is taken to have `powers`.
std::optional<StatedUnit> read_own_unit(const hdf5::Object& owner, const UnitPowers& powers,
                                        const UnitSymbols& symbols = {});

/// The exponents that make a dataset's values physical, under any code's names.
std::optional<double> read_exponent_of_a(const hdf5::Object& dataset);
std::optional<double> read_exponent_of_h(const hdf5::Object& dataset);

}  // namespace gpusim
