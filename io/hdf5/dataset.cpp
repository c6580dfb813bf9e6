#include "io/hdf5/dataset.hpp"

namespace gpusim::hdf5 {
namespace {

/// One block, as the file and as memory see it.
struct Selection {
  Selection(const Dataset& dataset, const Shape& start, const Shape& extent)
      : file(H5Dget_space(dataset.id()), dataset.where(), "read the shape"),
        memory(H5Screate_simple(static_cast<int>(extent.size()), extent.data(), nullptr),
               dataset.where(), "select a block") {
    const auto rank = static_cast<std::size_t>(
        check(H5Sget_simple_extent_ndims(file.id()), dataset.where(), "read the shape"));
    if (start.size() != rank || extent.size() != rank) {
      throw Error(dataset.where() + ": the block and the dataset differ in rank");
    }
    if (rank == 0) return;
    check(H5Sselect_hyperslab(file.id(), H5S_SELECT_SET, start.data(), nullptr, extent.data(),
                              nullptr),
          dataset.where(), "select a block");
  }

  Handle file;
  Handle memory;
};

}  // namespace

Shape Dataset::shape() const {
  const Handle space(H5Dget_space(id()), where(), "read the shape");
  if (H5Sget_simple_extent_type(space.id()) == H5S_NULL) return {0};
  Shape extent(check(H5Sget_simple_extent_ndims(space.id()), where(), "read the shape"));
  check(H5Sget_simple_extent_dims(space.id(), extent.data(), nullptr), where(), "read the shape");
  return extent;
}

Shape Dataset::chunk_shape() const {
  const Handle creation(H5Dget_create_plist(id()), where(), "read the layout");
  if (check(H5Pget_layout(creation.id()), where(), "read the layout") != H5D_CHUNKED) return {};
  Shape chunk(shape().size());
  check(H5Pget_chunk(creation.id(), static_cast<int>(chunk.size()), chunk.data()), where(),
        "read the layout");
  return chunk;
}

Handle Dataset::type() const { return {H5Dget_type(id()), where(), "read the type"}; }

void Dataset::read_block(const Shape& start, const Shape& extent, hid_t memory_type,
                         void* values) const {
  prepare_library();
  const Selection block(*this, start, extent);
  check(H5Dread(id(), memory_type, block.memory.id(), block.file.id(), H5P_DEFAULT, values),
        where(), "read the data");
}

void Dataset::write_block(const Shape& start, const Shape& extent, hid_t memory_type,
                          const void* values) const {
  prepare_library();
  const Selection block(*this, start, extent);
  check(H5Dwrite(id(), memory_type, block.memory.id(), block.file.id(), H5P_DEFAULT, values),
        where(), "write the data");
}

std::pair<Shape, Shape> Dataset::block_of_rows(hsize_t first, hsize_t rows) const {
  Shape extent = shape();
  if (extent.empty()) throw Error(where() + ": a scalar has no rows");
  Shape start(extent.size());
  start.front() = first;
  extent.front() = rows;
  return {start, extent};
}

}  // namespace gpusim::hdf5
