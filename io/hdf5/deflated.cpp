#include "io/hdf5/deflated.hpp"

#include <algorithm>

#include <zlib.h>

namespace gpusim::hdf5 {
namespace {

constexpr int kDeflateLevel = 1;

/// What the two filters make of a chunk; empty if zlib fails. Each byte of the values gets its own
/// Huffman codes. Only integers, such as ids, have repeats that are worth a search.
std::vector<Bytef> filtered(const Bytef* values, std::size_t count, std::size_t size,
                            bool are_integers) {
  z_stream stream{};
  if (deflateInit2(&stream, kDeflateLevel, Z_DEFLATED, MAX_WBITS, 8,
                   are_integers ? Z_DEFAULT_STRATEGY : Z_RLE) != Z_OK)
    return {};
  std::vector<Bytef> plane(count), packed(deflateBound(&stream, count * size) + 16 * size);
  stream.next_out = packed.data();
  stream.avail_out = static_cast<uInt>(packed.size());
  int status = Z_OK;
  for (std::size_t byte = 0; byte < size && status == Z_OK; ++byte) {
    for (std::size_t i = 0; i < count; ++i) plane[i] = values[i * size + byte];
    stream.next_in = plane.data();
    stream.avail_in = static_cast<uInt>(count);
    status = deflate(&stream, byte + 1 < size ? Z_BLOCK : Z_FINISH);
  }
  packed.resize(status == Z_STREAM_END ? stream.total_out : 0);
  deflateEnd(&stream);
  return packed;
}

}  // namespace

void set_deflated(const Handle& creation, const Shape& shape, std::string_view where) {
  if (shape.front() == 0) return;
  Shape chunk = shape;
  chunk.front() = shape.size() > 2 ? 1 : std::min(shape.front(), kDeflatedRows);
  check(H5Pset_chunk(creation.id(), static_cast<int>(chunk.size()), chunk.data()), where,
        "choose the chunks");
  check(H5Pset_shuffle(creation.id()), where, "turn shuffling on");
  check(H5Pset_deflate(creation.id(), kDeflateLevel), where, "turn compression on");
}

void write_deflated_rows(const Dataset& dataset, hsize_t first, hsize_t rows, const void* values) {
  const Shape chunk = dataset.chunk_shape();
  const Handle type = dataset.type();
  const std::size_t size = H5Tget_size(type.id());
  const bool are_integers = H5Tget_class(type.id()) == H5T_INTEGER;
  const hsize_t width =
      std::accumulate(chunk.begin() + 1, chunk.end(), hsize_t{1}, std::multiplies<>());
  const auto at = [&](hsize_t row) {
    return static_cast<const Bytef*>(values) + (row - first) * width * size;
  };

  // The library puts together the chunks that these rows only partly cover.
  const hsize_t end = first + rows, each = chunk.front();
  const hsize_t whole_first = std::min((first + each - 1) / each * each, end);
  const hsize_t whole_end = std::max(end / each * each, whole_first);
  Shape start(chunk.size()), extent = chunk;
  for (const auto& [from, to] : {std::pair(first, whole_first), std::pair(whole_end, end)}) {
    start.front() = from;
    extent.front() = to - from;
    if (to > from) dataset.write_block(start, extent, type.id(), at(from));
  }

  std::vector<std::vector<Bytef>> chunks((whole_end - whole_first) / each);
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < chunks.size(); ++i)
    chunks[i] = filtered(at(whole_first + i * each), each * width, size, are_integers);
  start.front() = whole_first;
  for (const std::vector<Bytef>& packed : chunks) {
    if (packed.empty()) throw Error(dataset.where() + ": cannot compress the data");
    check(H5Dwrite_chunk(dataset.id(), H5P_DEFAULT, 0, start.data(), packed.size(), packed.data()),
          dataset.where(), "write the data");
    start.front() += each;
  }
}

}  // namespace gpusim::hdf5
