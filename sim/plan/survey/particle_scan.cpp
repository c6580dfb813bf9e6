#include "sim/plan/survey/particle_scan.hpp"

#include <cmath>
#include <numbers>

#include <omp.h>

#include "io/input/storage/tiles.hpp"

namespace gpusim {
namespace {

/// The gradients of mass and of momentum along an axis of a box of side 1. Each particle is a cube
/// of the mean density, so that lattices of several spacings add up to a uniform box.
class Gradients {
 public:
  void add(double centre, double side, double velocity) {
    add_face(centre - side / 2, side * side, velocity);
    add_face(centre + side / 2, -side * side, velocity);
  }

  void add(const Gradients& other) {
    for (int i = 0; i < kBins; ++i) bins_[i] += other.bins_[i];
  }

  [[nodiscard]] ParticleScan::Wave wave(int harmonic) const {
    const double k = 2 * std::numbers::pi * harmonic;
    ParticleScan::Wave sum;
    for (int i = 0; i < kBins; ++i) {
      const std::complex<double> phase = std::polar(1.0, -k * i / kBins);
      sum.density += bins_[i].real() * phase;
      sum.convergence -= bins_[i].imag() * phase;
    }
    sum.density /= std::complex(0.0, k);
    return sum;
  }

 private:
  static constexpr int kBins = 4096;

  void add_face(double x, double area, double velocity) {
    const double place = (x - std::floor(x)) * kBins;
    const int bin = static_cast<int>(place);
    const std::complex step(area, area * velocity);
    bins_[bin % kBins] += (1 - (place - bin)) * step;
    bins_[(bin + 1) % kBins] += (place - bin) * step;
  }

  std::vector<std::complex<double>> bins_ = std::vector<std::complex<double>>(kBins);
};

/// Some rows of a block's positions or velocities, as the file has them. Absent ones are 0.
class VectorTile {
 public:
  using Readers = std::vector<std::unique_ptr<ArrayReader>>;

  void read(const Readers& readers, std::int64_t first, std::int64_t rows) {
    values_.resize(3 * rows);
    if (readers.empty()) std::ranges::fill(values_, 0);
    row_stride_ = readers.size() == 3 ? 1 : 3;
    axis_stride_ = readers.size() == 3 ? rows : 1;
    for (std::size_t i = 0; i < readers.size(); ++i)
      readers[i]->read(first, rows, &values_[i * rows]);
  }

  double operator()(std::int64_t row, int axis) const {
    return values_[row * row_stride_ + axis * axis_stride_];
  }
  [[nodiscard]] bool is_finite() const {
    return std::ranges::all_of(values_, [](double value) { return std::abs(value) < 1e150; });
  }
  void count_repeats(int axis, std::int64_t first, Repeats& repeats) const {
    repeats.add(&values_[axis * axis_stride_], row_stride_, first, std::ssize(values_) / 3);
  }

 private:
  std::vector<double> values_;
  std::int64_t row_stride_ = 3, axis_stride_ = 1;
};

/// One thread's part of the scan.
struct ScanWorker {
  ParticleScan found;
  std::array<Gradients, 3> gradients;
  VectorTile x, v;

  /// The tiles hold `rows`, counted among all of the input's.
  void add_tiles(const Input& input, const ParticleLabels& labels, int type, const Interval& rows) {
    if (!x.is_finite() || !v.is_finite()) {
      found.sums.is_finite = false;
      return;
    }
    ParticleScan::Columns& repeats = found.repeats[type];
    for (int axis = 0; axis < 3; ++axis) {
      x.count_repeats(axis, rows.first, repeats[axis]);
      v.count_repeats(axis, rows.first, repeats[3 + axis]);
    }
    if (!labels.ids.empty())
      repeats[6].add(&labels.ids[rows.first - labels.first_held], 1, rows.first, rows.count);
    add_moments(labels, rows, input.particles.length_factor);
    constexpr int kNeutrinos = 6;  // They stream, and do not follow the growing mode.
    if (!input.facts.universe.cosmology) {
      draw_bodies(labels, rows);
    } else if (type != kNeutrinos) {
      add_gradients(input, labels, rows);
    }
  }

  void add_moments(const ParticleLabels& labels, const Interval& rows, double length_factor) {
    ParticleScan::Sums sums;
    const double per_total = 1 / labels.total_mass;
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const double mass = labels.mass(rows.first + i);
      const double share = mass * per_total;
      sums.mass_squares += share * share;
      sums.massless += mass == 0 ? 1 : 0;
      if (mass > 0) sums.lightest = std::min(sums.lightest, mass);
      sums.heaviest = std::max(sums.heaviest, mass);
      for (int axis = 0; axis < 3; ++axis) {
        const double place = x(i, axis) * length_factor;
        ParticleScan::Spread& spread = sums.spread[axis];
        spread = {std::min(spread.lowest, place), std::max(spread.highest, place),
                  spread.mean + share * place, spread.mean_square + share * place * place};
      }
    }
    found.sums.add(sums);
  }

  void add_gradients(const Input& input, const ParticleLabels& labels, const Interval& rows) {
    const double per_box = input.particles.length_factor / input.facts.universe.box_size;
    double mass = 0;
    double side = 0;
    for (std::int64_t i = 0; i < rows.count; ++i) {
      if (const double own = labels.mass(rows.first + i); own != mass)
        side = std::cbrt((mass = own) / labels.total_mass);
      for (int axis = 0; axis < 3; ++axis) {
        gradients[axis].add(x(i, axis) * per_box, side,
                            v(i, axis) * input.particles.velocity_factor);
      }
    }
  }

  /// Whether a row is drawn depends only on its number and its mass.
  void draw_bodies(const ParticleLabels& labels, const Interval& rows) {
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const double least_mass = labels.total_mass / 1024;
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const std::int64_t row = rows.first + i;
      const double lot = 0x1p-64 * static_cast<double>((row + 1) * kGoldenRatio);
      const auto body = [&](double mass) -> ParticleScan::Body {
        return {row, {x(i, 0), x(i, 1), x(i, 2)}, {v(i, 0), v(i, 1), v(i, 2)}, mass};
      };
      const double mass = labels.mass(row);
      if (mass > lot * least_mass) found.bodies.push_back(body(std::max(mass, least_mass)));
      if (lot * static_cast<double>(labels.count) < 256) found.sample.push_back(body(mass));
    }
  }
};

VectorTile::Readers open_readers(const VectorArrays& arrays) {
  VectorTile::Readers readers;
  for (const NumberArray& array : arrays) readers.push_back(open_reader(array));
  return readers;
}

std::vector<ScanWorker> scan_share(const Input& input, const ParticleLabels& labels) {
  std::vector<ScanWorker> workers(omp_get_max_threads());
  std::int64_t start = 0;
  for (const ParticleBlock& block : input.particles.file->blocks) {
    const Interval own = input.facts.ranks.share(labels.count).within({start, block.count});
    if (own.count > 0) {
      const auto positions = open_readers(block.position);
      const auto velocities = open_readers(block.velocity);
      const bool is_concurrent = std::ranges::all_of(positions, &ArrayReader::is_concurrent) &&
                                 std::ranges::all_of(velocities, &ArrayReader::is_concurrent);
      for_each_tile(own.first, own.count, is_concurrent, [&](auto first, auto rows) {
        ScanWorker& worker = workers.at(omp_get_thread_num());
        worker.x.read(positions, first - start, rows);
        worker.v.read(velocities, first - start, rows);
        worker.add_tiles(input, labels, block.type, {first, rows});
      });
    }
    start += block.count;
  }
  return workers;
}

}  // namespace

void ParticleScan::Sums::add(const Sums& other) {
  for (int axis = 0; axis < 3; ++axis) {
    const Spread& more = other.spread[axis];
    Spread& own = spread[axis];
    own = {std::min(own.lowest, more.lowest), std::max(own.highest, more.highest),
           own.mean + more.mean, own.mean_square + more.mean_square};
    for (std::size_t n = 0; n < waves.size(); ++n) {
      waves[n][axis].density += other.waves[n][axis].density;
      waves[n][axis].convergence += other.waves[n][axis].convergence;
    }
  }
  mass_squares += other.mass_squares;
  lightest = std::min(lightest, other.lightest);
  heaviest = std::max(heaviest, other.heaviest);
  massless += other.massless;
  is_finite = is_finite && other.is_finite;
}

ParticleScan scan_particles(const Input& input, const ParticleLabels& labels) {
  struct OfType {
    int type;
    ParticleScan::Columns columns;
  };
  std::vector<OfType> repeats;
  std::vector<ParticleScan::Body> bodies, sample;
  ParticleScan::Sums sums;
  std::array<Gradients, 3> gradients;
  for (const ScanWorker& worker : scan_share(input, labels)) {
    for (const auto& [type, columns] : worker.found.repeats) repeats.push_back({type, columns});
    bodies.insert(bodies.end(), worker.found.bodies.begin(), worker.found.bodies.end());
    sample.insert(sample.end(), worker.found.sample.begin(), worker.found.sample.end());
    sums.add(worker.found.sums);
    for (int axis = 0; axis < 3; ++axis) gradients[axis].add(worker.gradients[axis]);
  }
  for (int i = 0; input.facts.universe.cosmology && i < std::ssize(sums.waves); ++i) {
    const int n = ParticleScan::harmonic(i, labels.count);
    for (int axis = 0; axis < 3; ++axis) sums.waves[i][axis] = gradients[axis].wave(n);
  }

  const Ranks& ranks = input.facts.ranks;
  ParticleScan scan;
  for (const ParticleScan::Sums& part : ranks.join(std::vector{sums})) scan.sums.add(part);
  for (const auto& [type, columns] : ranks.join(repeats)) {
    for (std::size_t i = 0; i < columns.size(); ++i) scan.repeats[type][i].add(columns[i]);
  }
  scan.sample = ranks.join(sample);
  scan.bodies = ranks.join(bodies);
  std::ranges::sort(scan.bodies, {}, &ParticleScan::Body::row);
  return scan;
}

}  // namespace gpusim
