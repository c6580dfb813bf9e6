#include "sim/initial/particle_sample.hpp"

#include <algorithm>
#include <complex>

namespace gpusim {

namespace {

constexpr std::int64_t kRun = 1024;

std::int64_t run_stride(std::int64_t count) {
  constexpr std::int64_t kRuns = 64;
  // The odd row keeps the runs from starting at one place in each plane of a lattice.
  return count <= kRun * kRuns ? kRun : count / kRuns + 1;
}

template <class Read>
Vectors sample(std::int64_t count, const Ranks& ranks, double unit, Read read) {
  const std::int64_t stride = run_stride(count);
  std::vector<float> x(kRun), y(kRun), z(kRun);
  Vectors own;
  for (std::int64_t first = 0; first < count; first += stride) {
    const Interval rows = Interval{first, kRun}.within(ranks.share(count));
    if (rows.count > 0) read(rows, PhaseSpaceSource::Columns{x.data(), y.data(), z.data()});
    for (std::int64_t i = 0; i < rows.count; ++i)
      own.push_back({unit * x[i], unit * y[i], unit * z[i]});
  }
  return ranks.join(own);
}

}  // namespace

Vectors sample_positions(PhaseSpaceSource& source, std::int64_t count, const Ranks& ranks,
                         double unit) {
  return sample(count, ranks, unit, [&](const Interval& rows, PhaseSpaceSource::Columns out) {
    source.read_positions(rows.first, rows.count, unit, out);
  });
}

Vectors sample_velocities(PhaseSpaceSource& source, std::int64_t count, const Ranks& ranks,
                          double unit) {
  return sample(count, ranks, unit, [&](const Interval& rows, PhaseSpaceSource::Columns out) {
    source.read_velocities(rows.first, rows.count, unit, out);
  });
}

std::int64_t sampled_row(std::int64_t count, std::int64_t index) {
  return index / kRun * run_stride(count) + index % kRun;
}

double wave_amplitude(const Vectors& positions, double box, int waves, std::size_t stride) {
  double least = 1;
  for (int axis = 0; axis < 3; ++axis) {
    std::complex<double> sum;
    double count = 0;
    for (std::size_t i = 0; i < positions.size(); i += stride, ++count)
      sum += std::polar(1.0, 2 * M_PI * waves * positions[i][axis] / box);
    least = std::min(least, std::abs(sum) / count);
  }
  return least;
}

}  // namespace gpusim
