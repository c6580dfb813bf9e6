#include "io/input/position_sample.hpp"

#include <algorithm>
#include <cmath>

#include "io/input/storage/array_reader.hpp"

namespace gpusim {
namespace {

using Positions = std::vector<std::array<double, 3>>;

constexpr std::int64_t run = 1024;  ///< Rows read at once.
constexpr std::int64_t most_runs = 1024;

/// Appends the first of every `stride` runs of rows.
void sample_block(const ParticleBlock& block, std::int64_t stride, Positions& sample) {
  const std::size_t start = sample.size();
  int axis = 0;
  for (const NumberArray& array : block.position) {
    const auto reader = open_reader(array);
    std::size_t next = start;
    for (std::int64_t first = 0; first < block.count; first += run * stride) {
      // A short last stretch gets a short run, so that every part weighs as much as it holds.
      const std::int64_t rows = std::min(run, (block.count - first + stride - 1) / stride);
      const std::span<const double> values = read_tile<double>(*reader, first, rows);
      if (axis == 0) sample.resize(next + rows);
      for (std::int64_t row = 0; row < rows; ++row) {
        std::copy_n(&values[row * array.width], array.width, &sample[next++][axis]);
      }
    }
    axis += array.width;
  }
}

}  // namespace

Positions sample_positions(const ParticleFile& file) {
  const std::int64_t stride = (file.count - 1) / (run * most_runs) + 1;
  Positions sample;
  for (const ParticleBlock& block : file.blocks) sample_block(block, stride, sample);
  std::erase_if(sample, [](const auto& x) {
    return !(std::isfinite(x[0]) && std::isfinite(x[1]) && std::isfinite(x[2]));
  });
  return sample;
}

}  // namespace gpusim
