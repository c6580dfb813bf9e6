#include "io/input/vector_reader.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "io/input/fault.hpp"
#include "io/input/storage/tiles.hpp"
#include "layouts/codecs/extended.hpp"

namespace gpusim {
namespace {

/// Farther out than this, a position is no image of one in the box but a misread.
constexpr float farthest_in_boxes = 1e6;

constexpr float infinity = std::numeric_limits<float>::infinity();

/// Every result is below this.
float top_of(const Conversion& how) {
  return how.period > 0 ? static_cast<float>(how.period / how.unit) : infinity;
}

/// The pass that nearly all data take. Returns false if any result is out of range or NaN.
template <typename T>
bool convert_plainly(std::span<const T> values, const Conversion& how, float* out) {
  const float bottom = how.period > 0 ? 0 : std::numeric_limits<float>::lowest();
  const float top = top_of(how);
  const double scale = how.scale;
  const double per_unit = 1 / how.unit;
  int outside = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto result = static_cast<float>(values[i] * scale * per_unit);
    out[i] = result;
    outside |= static_cast<int>(!(result >= bottom)) | static_cast<int>(!(result < top));
  }
  return outside == 0;
}

/// Marks the values that it moves. Returns false if any is too far out or NaN.
template <typename T>
bool convert_wrapping(std::span<const T> values, const Conversion& how, float* out, int* moved) {
  // A position just inside the box may round up to its edge.
  const float highest = std::nextafter(top_of(how), 0.0F);
  const double scale = how.scale;
  const double period = how.period;
  const double per_unit = 1 / how.unit;
  const double per_period = 1 / period;
  int far = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double value = values[i] * scale;
    const double boxes = value * per_period;
    double image = value - std::floor(boxes) * period;
    image += image < 0 ? period : 0;  // Rounding can leave it just outside, on either side.
    image -= image >= period ? period : 0;
    const auto result = static_cast<float>(image * per_unit);
    out[i] = result < highest ? result : highest;
    moved[i] |= static_cast<int>(static_cast<float>((image - value) * per_period) != 0);
    far |= static_cast<int>(!(std::abs(static_cast<float>(boxes)) < farthest_in_boxes));
  }
  return far == 0;
}

void refuse_unless_finite(const NumberArray& array, std::int64_t row, double value) {
  if (std::isfinite(value)) return;
  refuse("{}: row {} is {}, which is not finite", array.where, row,
         std::isnan(value) ? "NaN" : "infinite");
}

template <typename T>
[[noreturn]] void refuse_first_fault(const NumberArray& array, std::int64_t first,
                                     std::span<const T> values, const Conversion& how) {
  const auto fault = std::find_if(values.begin(), values.end(), [&](T value) {
    const bool wraps = how.period > 0;
    const auto size = static_cast<float>(value * how.scale * (1 / (wraps ? how.period : how.unit)));
    return !(std::abs(size) < (wraps ? farthest_in_boxes : infinity));
  });
  if (fault == values.end()) throw std::logic_error(array.where + ": a fault was lost");
  const std::int64_t row = first + (fault - values.begin()) / array.width;
  refuse_unless_finite(array, row, *fault);
  if (how.period > 0) {
    refuse("{}: row {} is {}, over a million times box.size ({}); check the units", array.where,
           row, *fault, how.period);
  }
  refuse("{}: row {} is {}, which is too large for single precision", array.where, row, *fault);
}

/// `axis` is that of the array's first column.
template <typename T>
void convert_about_origin(const NumberArray& array, int axis, std::int64_t first,
                          std::span<const T> values, const Conversion& how, float* out) {
  const auto width = static_cast<std::size_t>(array.width);
  const double per_unit = 1 / how.unit;
  for (std::size_t i = 0; i < values.size(); i += width) {
    for (std::size_t column = 0; column < width; ++column) {
      const T value = values[i + column];
      const double offset = value * how.scale - how.origin[axis + column];
      out[i + column] = static_cast<float>(offset * per_unit);
      if (std::abs(offset) <= how.farthest) continue;
      const std::int64_t row = first + static_cast<std::int64_t>(i / width);
      refuse_unless_finite(array, row, value);
      refuse("{}: row {} is {}, too far from the other particles: the limit is {:.3g}", array.where,
             row, value, how.farthest);
    }
  }
}

/// Converts one tile of one array, packed as it is. `moved` stays empty until a value is outside.
template <typename T>
void convert_as(const ArrayReader& reader, int axis, std::int64_t first, std::int64_t rows,
                const Conversion& how, float* out, std::vector<int>& moved) {
  const std::span<const T> values = read_tile<T>(reader, first, rows);
  if (how.farthest > 0) return convert_about_origin(reader.array(), axis, first, values, how, out);
  if (moved.empty() && convert_plainly(values, how, out)) return;
  moved.resize(values.size());
  if (how.period == 0 || !convert_wrapping(values, how, out, moved.data())) {
    refuse_first_fault(reader.array(), first, values, how);
  }
}

void convert(const ArrayReader& reader, int axis, std::int64_t first, std::int64_t rows,
             const Conversion& how, float* out, std::vector<int>& moved) {
  const auto in_its_width =
      reader.array().type.fits_float() ? convert_as<float> : convert_as<double>;
  in_its_width(reader, axis, first, rows, how, out, moved);
}

void split_triples(const float* __restrict triples, std::int64_t rows, float* __restrict x,
                   float* __restrict y, float* __restrict z) {
  for (std::int64_t row = 0; row < rows; ++row) {
    x[row] = triples[3 * row];
    y[row] = triples[3 * row + 1];
    z[row] = triples[3 * row + 2];
  }
}

/// Returns how many rows were wrapped.
int convert_tile(const std::vector<std::unique_ptr<ArrayReader>>& readers, std::int64_t first,
                 std::int64_t rows, const Conversion& how, VectorReader::Columns out) {
  thread_local std::vector<int> moved;
  moved.clear();
  if (readers.size() == 3) {
    for (int axis = 0; axis < 3; ++axis)
      convert(*readers[axis], axis, first, rows, how, out[axis], moved);
    return std::accumulate(moved.begin(), moved.end(), 0);
  }
  thread_local std::vector<float> triples(3 * tile_rows);
  convert(*readers.front(), 0, first, rows, how, triples.data(), moved);
  split_triples(triples.data(), rows, out[0], out[1], out[2]);
  int wrapped = 0;
  for (std::size_t i = 0; i < moved.size(); i += 3)
    wrapped += moved[i] | moved[i + 1] | moved[i + 2];
  return wrapped;
}

void split_tile(const std::vector<std::unique_ptr<ArrayReader>>& readers, std::int64_t first,
                std::int64_t rows, const Conversion& how, VectorReader::Columns rounded,
                VectorReader::Columns remainders) {
  int first_axis = 0;
  for (const auto& reader : readers) {
    const int width = reader->array().width;
    const std::span<const double> values = read_tile<double>(*reader, first, rows);
    for (std::int64_t i = 0; i < rows * width; ++i) {
      const auto axis = first_axis + i % width;
      const double x = (values[i] * how.scale - how.origin[axis]) / how.unit;
      const Extended<float> split = how.period > 0 ? split_wrapped(x) : split_coordinate(x);
      rounded[axis][i / width] = split.rounded;
      remainders[axis][i / width] = split.remainder;
    }
    first_axis += width;
  }
}

VectorReader::Columns advanced(VectorReader::Columns columns, std::int64_t rows) {
  for (float*& column : columns) column += rows;
  return columns;
}

}  // namespace

template <class Visit>
void VectorReader::for_each_block(std::int64_t first, std::int64_t count, Visit visit) const {
  if (first < 0 || count < 0 || first + count > file_->count) {
    throw std::out_of_range("rows past the end of the input were asked for");
  }
  std::int64_t block_first = 0;
  for (const ParticleBlock& block : file_->blocks) {
    const std::int64_t begin = std::max(first, block_first);
    const std::int64_t end = std::min(first + count, block_first + block.count);
    if (begin < end) visit(block, begin - block_first, end - begin, begin - first);
    block_first += block.count;
  }
}

/// Returns whether several threads may read it at once.
bool VectorReader::open(const ParticleBlock& block) {
  if (open_block_ != &block) {
    open_block_ = nullptr;
    readers_.clear();
    for (const NumberArray& array : block.*field_) readers_.push_back(open_reader(array));
    open_block_ = &block;
  }
  return std::ranges::all_of(readers_, &ArrayReader::is_concurrent);
}

std::int64_t VectorReader::read(std::int64_t first, std::int64_t count,
                                const Conversion& conversion, Columns out) {
  std::int64_t wrapped = 0;
  for_each_block(first, count, [&](const ParticleBlock& block, auto from, auto rows, auto done) {
    wrapped += read_block(block, from, rows, conversion, advanced(out, done));
  });
  return wrapped;
}

std::int64_t VectorReader::read_extended(std::int64_t first, std::int64_t count,
                                         const Conversion& conversion, Columns rounded,
                                         Columns remainders) {
  const std::int64_t wrapped = read(first, count, conversion, rounded);  // It finds every fault.
  for_each_block(first, count, [&](const ParticleBlock& block, auto from, auto rows, auto done) {
    for_each_tile(from, rows, open(block), [&](std::int64_t tile_first, std::int64_t tile_size) {
      const std::int64_t place = done + tile_first - from;
      split_tile(readers_, tile_first, tile_size, conversion, advanced(rounded, place),
                 advanced(remainders, place));
    });
  });
  return wrapped;
}

std::int64_t VectorReader::read_block(const ParticleBlock& block, std::int64_t first,
                                      std::int64_t count, const Conversion& conversion,
                                      Columns out) {
  if ((block.*field_).empty()) {
    for (float* column : out) std::fill_n(column, count, 0.0F);
    return 0;
  }
  std::atomic<std::int64_t> wrapped = 0;
  for_each_tile(first, count, open(block), [&](std::int64_t tile_first, std::int64_t rows) {
    wrapped +=
        convert_tile(readers_, tile_first, rows, conversion, advanced(out, tile_first - first));
  });
  return wrapped;
}

}  // namespace gpusim
