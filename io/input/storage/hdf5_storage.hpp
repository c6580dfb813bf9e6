#pragma once

#include <filesystem>
#include <set>

#include "io/hdf5/dataset.hpp"

namespace gpusim {

/// Throws InputError unless every element of `dataset` is really stored and can be decoded. HDF5
/// itself reads zeros, without a word, from what was never written and from lost virtual sources.
/// Returns the files that HDF5 opens for it, by external links and as virtual sources.
std::set<std::filesystem::path> check_and_list_sources(const hdf5::Dataset& dataset);

/// The file that holds `dataset`, which an external link may have led to.
std::filesystem::path holding_file(const hdf5::Dataset& dataset);

}  // namespace gpusim
