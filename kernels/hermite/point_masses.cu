#include <algorithm>
#include <numeric>

#include "kernels/backend/fold.cuh"
#include "kernels/hermite/host_sums.hpp"
#include "kernels/hermite/point_masses.hpp"
#include "kernels/potentials/host_work.hpp"

namespace gpusim::hermite {
namespace {

/// A block takes a GPU some microseconds however small it is.
constexpr std::int64_t kMostOnHost = 256;

/// An odd number of cache lines, so that the arrays do not evict each other.
std::int64_t stride_for(std::int64_t count) { return ((count + 7) / 8 | 1) * 8; }

/// Pairs the slots of a store with their stars.
struct Slots {
  AnyView particles;
  Stars stars;
  const std::uint32_t* star_of_row;
  ColumnView<Word> host_work;

  Slots(const ParticleStore& store, const Stars& all, const Buffer<std::uint32_t>& by_row)
      : particles(store.view()),
        stars(all),
        star_of_row(by_row.data()),
        host_work(potentials::host_work_column(store)) {}

  GPUSIM_HD void load_work(std::int64_t slot) const {
    if (host_work.first == nullptr) return;
    stars(kWork, 0, star(slot)) = stars(kWork, 1, star(slot)) =
        potentials::HostWork::load(host_work, slot).done;
  }

  GPUSIM_HD void store_work(std::int64_t slot, bool is_of_now) const {
    if (host_work.first == nullptr) return;
    potentials::HostWork{stars(kWork, is_of_now ? 1 : 0, star(slot))}.store(host_work, slot);
  }

  [[nodiscard]] GPUSIM_HD std::int64_t star(std::int64_t slot) const {
    return star_of_row[particles[Field::row][slot]];
  }
};

struct StartStar : Slots {
  GPUSIM_HD void operator()(std::int64_t slot) const {
    const std::int64_t i = star(slot);
    const Triple<double> x = particles.exact_position(slot), v = particles.exact_velocity(slot);
    for (int axis = 0; axis < 3; ++axis) {
      for (int vector = 0; vector < kVectors; ++vector) stars(vector, axis, i) = 0;
      stars(kHead, axis, i) = x[axis];
      stars(kVelocity, axis, i) = stars(kVelocityNow, axis, i) = v[axis];
    }
    stars.began[i] = stars.ends[i] = 0;
    load_work(slot);
  }
};

struct WriteStar : Slots {
  GPUSIM_HD void operator()(std::int64_t slot) const {
    const Source now = stars.source(star(slot));
    for (int axis = 0; axis < 3; ++axis) {
      const Extended<float> x = split_coordinate(now.head[axis] + now.shift[axis]);
      particles[position_field(axis)].set(slot, x.rounded);
      particles.remainders()(slot, axis) = x.remainder;
    }
    particles.set_velocity(slot, {now.velocity[0], now.velocity[1], now.velocity[2]});
    store_work(slot, true);
  }
};

struct CopyState : Slots {
  ColumnView<Word> column;
  bool to_column;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const std::int64_t i = star(slot);
    int member = 0;
    const auto copy = [&](auto& value) {
      Word words[2] = {column(slot, member), column(slot, member + 1)};
      to_column ? memcpy(words, &value, sizeof value) : memcpy(&value, words, sizeof value);
      for (const Word word : words) column(slot, member++) = word;
    };
    for (int array = 0; array < 3 * kSavedVectors; ++array) copy(stars(0, array, i));
    copy(stars.began[i]);
    copy(stars.ends[i]);
    to_column ? store_work(slot, false) : load_work(slot);
  }
};

GPUSIM_HD double separation(const Stars& stars, int axis, std::int64_t from, std::int64_t to) {
  return (stars(kHead, axis, to) - stars(kHead, axis, from)) +
         (stars(kShiftNow, axis, to) - stars(kShiftNow, axis, from));
}

struct FieldOfRow {
  Stars stars;
  const std::uint32_t* star_of_row;
  double* potentials;
  Acceleration* accelerations;
  double factor;

  GPUSIM_HD void operator()(std::int64_t row) const {
    const std::int64_t i = star_of_row[row];
    double force[3] = {}, potential = 0;
    for (std::int64_t j = 0; j < stars.massive; ++j) {
      const double x[3] = {separation(stars, 0, i, j), separation(stars, 1, i, j),
                           separation(stars, 2, i, j)};
      const double per_r = inverse_root(inner(x, x, stars.softening2), j != i);
      const double depth = stars.mass(j) * per_r;
      potential -= depth;
      for (int axis = 0; axis < 3; ++axis) force[axis] += depth * per_r * per_r * x[axis];
    }
    potentials[i] = potential;
    const auto scaled = [&](double value) { return static_cast<float>(factor * value); };
    accelerations[row] = {{scaled(force[0]), scaled(force[1]), scaled(force[2])},
                          scaled(potential)};
  }
};

struct StarMotion {
  Stars stars;
  const double* potentials;
  potentials::Host<double> host;
  double time;

  GPUSIM_HD std::array<double, 8> operator()(std::int64_t star) const {
    const Source now = stars.source(star);
    const double m = now.mass, *v = now.velocity;
    const auto x = [&](int axis) { return now.head[axis] + now.shift[axis]; };
    const double of_host =
        probe_host<WrappedProbe, potentials::With::potential>(host, now, time, 0).potential[0];
    return {m * inner(now.velocity, now.velocity),
            m * (potentials[star] + 2 * of_host),
            m * v[0],
            m * v[1],
            m * v[2],
            m * (x(1) * v[2] - x(2) * v[1]),
            m * (x(2) * v[0] - x(0) * v[2]),
            m * (x(0) * v[1] - x(1) * v[0])};
  }
};

}  // namespace

PointMasses::PointMasses(Device& device, DeviceKind kind, std::int64_t count,
                         const potentials::TableSet& tables)
    : device_(&device),
      star_of_row_(device, count),
      potentials_(device, count),
      accelerations_(device, count) {
  if (kind == DeviceKind::gpu && count > kMostOnHost) on_gpu_.emplace(device, count);
  const bool is_shared = kind == DeviceKind::gpu && !on_gpu_;
  const MemorySpace space = is_shared ? MemorySpace::staging : MemorySpace::device;
  values_ = {device, (3 * kVectors + 1) * stride_for(count), space};
  ticks_ = {device, 2 * count, space};
  tables_.emplace(device, tables, space);
  stars_ = {count, 0, stride_for(count), values_.data(), ticks_.data(), ticks_.data() + count};
}

void PointMasses::set_masses(const std::vector<double>& masses, double softening) {
  stars_.softening2 = softening * softening;
  stars_.massive = std::ranges::count_if(masses, [](double mass) { return mass > 0; });
  std::vector<std::uint32_t> star_of_row(masses.size());
  std::vector<double> values(values_.size());
  auto massless = static_cast<std::uint32_t>(stars_.massive);
  std::uint32_t massive = 0;
  for (std::size_t row = 0; row < masses.size(); ++row) {
    star_of_row[row] = masses[row] > 0 ? massive++ : massless++;
    values[stars_.stride * 3 * kVectors + star_of_row[row]] = masses[row];
  }
  device_->copy(star_of_row_.data(), star_of_row.data(), star_of_row_.bytes());
  device_->copy(values_.data(), values.data(), values_.bytes());
  device_->synchronize();
}

void PointMasses::start_from(const ParticleStore& particles) {
  for_each(*device_, stars_.count, StartStar{{particles, stars_, star_of_row_}});
}

void PointMasses::write_now(ParticleStore& particles) const {
  for_each(*device_, stars_.count, WriteStar{{particles, stars_, star_of_row_}});
}

void PointMasses::save(ParticleStore& particles) const {
  for_each(*device_, stars_.count,
           CopyState{{particles, stars_, star_of_row_}, particles[kStateColumn], true});
}

void PointMasses::restore(const ParticleStore& particles) {
  for_each(*device_, stars_.count,
           CopyState{{particles, stars_, star_of_row_}, particles[kStateColumn], false});
}

Progress PointMasses::run(Task task) {
  task.stars = stars_;
  task.host.tables = tables_->view();
  if (on_gpu_) return (*on_gpu_)(task);
  device_->synchronize();
  return on_cpu_(task);
}

MotionSums PointMasses::measure(const FoldScratch& sums, potentials::Host<double> host, double time,
                                double factor) {
  host.tables = tables_->view();
  for_each(
      *device_, stars_.count,
      FieldOfRow{stars_, star_of_row_.data(), potentials_.data(), accelerations_.data(), factor});
  return std::bit_cast<MotionSums>(
      sum_terms(sums, stars_.massive, StarMotion{stars_, potentials_.data(), host, time}));
}

PointMasses::Pair PointMasses::fastest_pair() const {
  std::vector<double> values = download(*device_, values_.data(), values_.size());
  const std::vector<Ticks> ticks = download(*device_, ticks_.data(), ticks_.size());
  const std::vector<std::uint32_t> stars_of = download(*device_, star_of_row_.data(), stars_.count);
  Stars stars = stars_;
  stars.values = values.data();
  const auto step_of = [&](std::uint32_t star) { return ticks[stars.count + star] - ticks[star]; };
  const auto own = std::ranges::min_element(stars_of, {}, step_of);
  Pair pair{.rows = {static_cast<Row>(own - stars_of.begin()), 0},
            .distance = INFINITY,
            .mass = 0,
            .speed = 0};
  double fastest = -1;
  for (Row row = 0; row < stars_of.size(); ++row) {
    const std::uint32_t other = stars_of[row];
    const double mass = stars.mass(*own) + stars.mass(other);
    if (other == *own || mass == 0) continue;
    double x[3], v[3];
    for (int axis = 0; axis < 3; ++axis) {
      x[axis] = separation(stars, axis, *own, other);
      v[axis] = stars(kVelocityNow, axis, other) - stars(kVelocityNow, axis, *own);
    }
    const double distance = std::sqrt(inner(x, x));
    const double rate2 = (inner(v, v) + mass / distance) / (distance * distance);
    if (!(rate2 > fastest)) continue;
    fastest = rate2;
    pair = {{pair.rows[0], row}, distance, mass, std::sqrt(inner(v, v))};
  }
  return pair;
}

}  // namespace gpusim::hermite
