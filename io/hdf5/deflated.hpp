#pragma once

#include "io/hdf5/dataset.hpp"

namespace gpusim::hdf5 {

/// The rows of a chunk, in a deflated dataset of one or two dimensions. Otherwise it has one.
inline constexpr hsize_t kDeflatedRows = 1U << 15U;

/// Makes a dataset's creation properties those of Storage::deflated.
void set_deflated(const Handle& creation, const Shape& shape, std::string_view where);

/// As Dataset::write_rows(), for values of a deflated dataset's own type. The library would
/// compress on one thread; this uses them all.
void write_deflated_rows(const Dataset& dataset, hsize_t first, hsize_t rows, const void* values);

}  // namespace gpusim::hdf5
