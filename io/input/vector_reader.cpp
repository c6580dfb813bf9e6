#include "io/input/vector_reader.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "io/input/fault.hpp"
#include "io/input/storage/tiles.hpp"

namespace gpusim {
namespace {

/// Farther out than this, a position is no image of one in the box but a misread.
constexpr double farthest_in_boxes = 1e6;

/// The values that convert without wrapping, once scaled.
struct Interval {
  double low;
  double high;
};

Interval plain_values(const Conversion& how) {
  if (how.period > 0) return {0, how.period};
  const double most = std::min(std::numeric_limits<float>::max() * how.unit * (1 - 1e-7),
                               std::numeric_limits<double>::max());
  return {-most, most};
}

/// The largest result: a position just inside the box may round up to its edge.
float ceiling_of(const Conversion& how) {
  if (how.period == 0) return std::numeric_limits<float>::max();
  return std::nextafter(static_cast<float>(how.period / how.unit), 0.0F);
}

/// The pass that nearly all data take. Returns false if any value was out of the interval or NaN.
template <int Stride, typename T>
bool convert_plainly(const T* values, std::int64_t rows, const Conversion& how, float* out) {
  const Interval plain = plain_values(how);
  const float ceiling = ceiling_of(how);
  const double scale = how.scale;
  const double unit = how.unit;
  std::int64_t inside = 0;
#pragma omp simd reduction(+ : inside)
  for (std::int64_t row = 0; row < rows; ++row) {
    const double value = values[row * Stride] * scale;
    inside += static_cast<int>(value >= plain.low) & static_cast<int>(value < plain.high);
    const auto result = static_cast<float>(value / unit);
    out[row] = result < ceiling ? result : ceiling;
  }
  return inside == rows;
}

/// Marks the rows that it moves. Returns false if any value was too far out or NaN.
template <int Stride, typename T>
bool convert_wrapping(const T* values, std::int64_t rows, const Conversion& how, float* out,
                      std::int32_t* moved) {
  const float ceiling = ceiling_of(how);
  const auto [scale, period, unit] = how;
  const double per_period = 1 / period;
  const double farthest = farthest_in_boxes * period;
  std::int64_t near = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    const double value = values[row * Stride] * scale;
    near += static_cast<int>(std::abs(value) < farthest);
    double image = value - std::floor(value * per_period) * period;
    image += image < 0 ? period : 0;  // Rounding can leave it just outside, on either side.
    image -= image >= period ? period : 0;
    const int outside = static_cast<int>(value < 0) | static_cast<int>(value >= period);
    moved[row] |= outside;
    const auto result = static_cast<float>((outside != 0 ? image : value) / unit);
    out[row] = result < ceiling ? result : ceiling;
  }
  return near == rows;
}

template <typename T>
[[noreturn]] void refuse_first_fault(const NumberArray& array, std::int64_t first,
                                     std::span<const T> values, const Conversion& how) {
  const double limit = how.period > 0 ? farthest_in_boxes * how.period : plain_values(how).high;
  const auto fault = std::find_if(values.begin(), values.end(),
                                  [&](T value) { return !(std::abs(value * how.scale) < limit); });
  if (fault == values.end()) throw std::logic_error(array.where + ": a fault was lost");
  const std::int64_t row = first + (fault - values.begin()) / array.width;
  if (!std::isfinite(*fault)) {
    refuse("{}: row {} is {}, which is not finite", array.where, row,
           std::isnan(*fault) ? "NaN" : "infinite");
  }
  if (how.period > 0) {
    refuse("{}: row {} is {}, over a million times box.size ({}); check the units", array.where,
           row, *fault, how.period);
  }
  refuse("{}: row {} is {}, which is too large for single precision", array.where, row, *fault);
}

/// Converts one tile of one array into `out[0]` to `out[Width - 1]`.
template <int Width, typename T>
void convert_tile(const ArrayReader& reader, std::int64_t first, std::int64_t rows,
                  const Conversion& how, float* const* out, std::vector<std::int32_t>& moved) {
  const std::span<const T> values = read_tile<T>(reader, first, rows);
  for (int axis = 0; axis < Width; ++axis) {
    if (moved.empty() && convert_plainly<Width>(&values[axis], rows, how, out[axis])) continue;
    moved.resize(rows);
    if (how.period == 0 ||
        !convert_wrapping<Width>(&values[axis], rows, how, out[axis], moved.data())) {
      refuse_first_fault(reader.array(), first, values, how);
    }
  }
}

auto tile_converter(const NumberArray& array) {
  if (array.type.fits_float()) {
    return array.width == 3 ? convert_tile<3, float> : convert_tile<1, float>;
  }
  return array.width == 3 ? convert_tile<3, double> : convert_tile<1, double>;
}

VectorReader::Columns advanced(VectorReader::Columns columns, std::int64_t rows) {
  for (float*& column : columns) column += rows;
  return columns;
}

}  // namespace

std::int64_t VectorReader::read(std::int64_t first, std::int64_t count,
                                const Conversion& conversion, Columns out) {
  if (first < 0 || count < 0 || first + count > file_->count) {
    throw std::out_of_range("rows past the end of the input were asked for");
  }
  std::int64_t wrapped = 0;
  std::int64_t block_first = 0;
  for (const ParticleBlock& block : file_->blocks) {
    const std::int64_t begin = std::max(first, block_first);
    const std::int64_t end = std::min(first + count, block_first + block.count);
    if (begin < end) {
      wrapped += read_block(block, begin - block_first, end - begin, conversion,
                            advanced(out, begin - first));
    }
    block_first += block.count;
  }
  return wrapped;
}

std::int64_t VectorReader::read_block(const ParticleBlock& block, std::int64_t first,
                                      std::int64_t count, const Conversion& conversion,
                                      Columns out) {
  if ((block.*field_).empty()) {
    for (float* column : out) std::fill_n(column, count, 0.0F);
    return 0;
  }
  if (open_block_ != &block) {
    open_block_ = nullptr;
    readers_.clear();
    for (const NumberArray& array : block.*field_) readers_.push_back(open_reader(array));
    open_block_ = &block;
  }
  const bool parallel = std::all_of(readers_.begin(), readers_.end(),
                                    [](const auto& reader) { return reader->is_concurrent(); });
  std::atomic<std::int64_t> wrapped = 0;
  for_each_tile(first, count, parallel, [&](std::int64_t tile_first, std::int64_t rows) {
    const Columns tile_out = advanced(out, tile_first - first);
    std::vector<std::int32_t> moved;  // Stays empty until a value is outside the box.
    for (std::size_t axis = 0; axis < readers_.size(); ++axis) {
      const ArrayReader& reader = *readers_[axis];
      tile_converter(reader.array())(reader, tile_first, rows, conversion, &tile_out[axis], moved);
    }
    wrapped += std::accumulate(moved.begin(), moved.end(), 0);
  });
  return wrapped;
}

}  // namespace gpusim
