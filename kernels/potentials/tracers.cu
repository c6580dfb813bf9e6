#include <algorithm>

#include "kernels/backend/fold.cuh"
#include "kernels/potentials/host_work.hpp"
#include "kernels/potentials/tracers.hpp"
#include "kernels/potentials/wrapped_sum.hpp"

namespace gpusim::potentials {
namespace {

constexpr int kCpuLanes = 16;
constexpr int kSingleBits = 24;

/// Rounds a double to so many bits, by Veltkamp's splitting. Casts would be slower on a GPU, and
/// GCC 12 drops a pair of them where it vectorises two lanes.
template <int kBits, class Real>
GPUSIM_HD Real to_bits(Real value) {
  if constexpr (std::is_same_v<Real, float>) {
    return value;
  } else {
    const double scaled = value * ((1 << (53 - kBits)) + 1);
    return scaled - (scaled - value);
  }
}

template <class Real>
Host<Real> in_precision(const Host<double>& exact) {
  Host<Real> host{
      .count = exact.count, .tiny = static_cast<Real>(exact.tiny), .tables = exact.tables};
  for (int i = 0; i < exact.count; ++i)
    host.components[i] = potentials::in_precision<Real>(exact.components[i]);
  return host;
}

/// The most that a host may have. Each has GPU kernels of its own, as the simpler need fewer
/// registers.
enum class Parts { fixed, wrapped, harmonics };

template <class Real, int kLanes, Parts kParts>
using ProbesFor = std::conditional_t<kParts == Parts::fixed, Probes<Real, kLanes>,
                                     WrappedProbes<Real, kLanes, kParts == Parts::harmonics>>;

/// The particles of consecutive slots, from `first`. Past the last, it has copies of that.
template <class Real, int kLanes, Parts kParts>
struct Tracers : ProbesFor<Real, kLanes, kParts> {
  static constexpr bool kIsExtended = std::is_same_v<Real, double>;

  GPUSIM_HD void load(const AnyView& particles, std::int64_t first, std::int64_t count) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const std::int64_t slot = first + lane < count ? first + lane : count - 1;
      const Vec3 position = particles.position(slot);
      const Vec3 remainder = kIsExtended ? particles.remainder(slot) : Vec3{};
      const Triple<double> velocity = particles.exact_velocity(slot);
      repeat<3>([&](int axis) {
        this->x[axis][lane] = Real{position[axis]} + Real{remainder[axis]};
        this->v[axis][lane] = static_cast<Real>(velocity[axis]);
      });
    }
  }

  GPUSIM_HD void store(const AnyView& particles, std::int64_t first, std::int64_t count) const {
    for (int lane = 0; lane < kLanes && first + lane < count; ++lane) {
      const std::int64_t slot = first + lane;
      repeat<3>([&](int axis) {
        const Real rounded = to_bits<kSingleBits>(this->x[axis][lane]);
        if constexpr (kIsExtended)
          particles.remainders()(slot, axis) = static_cast<float>(this->x[axis][lane] - rounded);
        particles[position_field(axis)].set(slot, static_cast<float>(rounded));
      });
      particles.set_velocity(slot,
                             Triple<double>{this->v[0][lane], this->v[1][lane], this->v[2][lane]});
    }
  }
};

template <class Real>
struct TracersInHost {
  AnyView particles;
  std::int64_t count;
  ColumnView<Word> work_column;
  Host<Real> host;

  TracersInHost(const Workspace& work, const Host<double>& exact)
      : particles(work.particles.view()),
        count(work.problem.count),
        work_column(host_work_column(work.particles)),
        host(in_precision<Real>(exact)) {}

  /// How many of the slots from `first` have a HostWork.
  [[nodiscard]] GPUSIM_HD int with_work(std::int64_t first, int lanes) const {
    return host.tables.does_work ? static_cast<int>(at_most<std::int64_t>(count - first, lanes))
                                 : 0;
  }
};

template <class Real, int kLanes, Parts kParts>
struct PushTracers : TracersInHost<Real> {
  static constexpr bool kIsWrapped = kParts != Parts::fixed;
  using TracersInHost<Real>::host;

  StepBatch batch;
  const Placement<Real>* placements;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::int64_t first = index * kLanes;
    Tracers<Real, kLanes, kParts> tracers{};
    tracers.load(this->particles, first, this->count);
    const int with_work = kIsWrapped ? this->with_work(first, kLanes) : 0;
    HostWork work[kLanes];
    for (int lane = 0; lane < kLanes && lane < with_work; ++lane)
      work[lane] = HostWork::load(this->work_column, first + lane);
    for (int i = 0; i < batch.count; ++i) {
      const Real kick = batch.steps[i].kick, drift = batch.steps[i].drift;
      for (double& time : tracers.time) time = batch.steps[i].time;
      if constexpr (kIsWrapped) {
        tracers.sum_placed(host, placements + i * host.tables.count);
        for (int lane = 0; lane < kLanes; ++lane)
          work[lane].add_sample(batch.steps[i].time, static_cast<float>(tracers.power[lane]));
      } else {
        tracers.template sum<With::nothing>(host);
      }
      repeat<3>([&](int axis) {
        for (int lane = 0; lane < kLanes; ++lane) {
          Real& x = tracers.x[axis][lane];
          Real& v = tracers.v[axis][lane];
          // Only what can be stored, so that the end of a batch changes nothing.
          v = to_bits<2 * kSingleBits>(std::fma(kick, tracers.acceleration[axis][lane], v));
          x = to_bits<2 * kSingleBits>(std::fma(drift, v, x));
        }
      });
    }
    tracers.store(this->particles, first, this->count);
    for (int lane = 0; lane < kLanes && lane < with_work; ++lane)
      work[lane].store(this->work_column, first + lane);
  }
};

/// A symplectic step of fourth order with six forces, SRKN6b of Blanes and Moan (2002): a kick, and
/// then a drift and a kick for each stage. The values are shares of the step.
template <class Real>
struct FourthOrderStep {
  static constexpr int kStages = 6;
  static constexpr double kB1 = 0.0829844064174052, kB2 = 0.396309801498368,
                          kB3 = -0.0390563049223486;
  static constexpr double kA1 = 0.245298957184271, kA2 = 0.604872665711080, kA3 = 0.5 - kA1 - kA2;

  Real kicks[kStages + 1] = {Real(kB1), Real(kB2), Real(kB3), Real(1 - 2 * (kB1 + kB2 + kB3)),
                             Real(kB3), Real(kB2), Real(kB1)};
  Real drifts[kStages] = {Real(kA1), Real(kA2), Real(kA3), Real(kA3), Real(kA2), Real(kA1)};
};

template <class Real, int kLanes, Parts kParts>
struct AdvanceTracers : TracersInHost<Real> {
  static constexpr bool kIsWrapped = kParts != Parts::fixed;
  using Group = Tracers<Real, kLanes, kParts>;
  using Points = ProbesFor<Real, kLanes, kParts>;
  using Scheme = FourthOrderStep<Real>;
  using TracersInHost<Real>::particles;
  using TracersInHost<Real>::count;
  using TracersInHost<Real>::host;

  TracerInterval interval;
  Scheme scheme{};

  /// Returns the members of TracerCounts.
  GPUSIM_HD std::array<std::uint64_t, 2> operator()(std::int64_t index) const {
    Group tracers{};
    tracers.load(particles, index * kLanes, count);
    for (double& time : tracers.time) time = interval.start;
    tracers.template sum<With::rate>(host);
    const auto per_resolution = static_cast<Real>(1 / interval.resolution);
    double left[kLanes];
    Real step[kLanes];  // 0 for those that have arrived.
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool moves = index * kLanes + lane < count && !rests_in_centre(tracers, lane);
      left[lane] = moves ? interval.duration : 0;
      step[lane] =
          at_most(over(rate(tracers, lane) * per_resolution), static_cast<Real>(left[lane]));
    }
    std::uint64_t forces = 0;
    double work[kLanes] = {};
    // The host works on those that rest too. They are counted as moving for one step of no length.
    bool rests[kLanes] = {};
    for (int lane = 0; kIsWrapped && lane < kLanes; ++lane) {
      rests[lane] = left[lane] == 0;
      if (!rests[lane] || index * kLanes + lane >= count) continue;
      left[lane] = interval.duration;
      step[lane] = static_cast<Real>(interval.duration);
    }
    for (int taken = 0;; ++taken) {
      std::uint64_t moving = 0;
      for (int lane = 0; lane < kLanes; ++lane) moving += left[lane] > 0 ? 1 : 0;
      if (moving == 0 || taken == TracerInterval::kMostSteps) {
        tracers.store(particles, index * kLanes, count);
        if constexpr (kIsWrapped) add_work(index * kLanes, work);
        return {forces, moving};
      }
      forces += Scheme::kStages * moving;
      const Points middle = half_way(tracers, step);
      for (int lane = 0; lane < kLanes; ++lane) {
        if constexpr (kIsWrapped) {
          if (rests[lane]) work[lane] += middle.power[lane] * left[lane], left[lane] = 0;
        }
        const auto rest = static_cast<Real>(left[lane]);
        const Real steps = std::ceil(rest * rate(middle, lane) * per_resolution);
        step[lane] = steps > 1 ? rest / steps : rest;
        left[lane] = steps > 1 ? left[lane] - step[lane] : 0;
      }
      take(step, tracers, work);
    }
  }

 private:
  /// The error in energy goes as v^2 step^4. So steps shrink as v^-1/2 from ten times the typical
  /// speed on, which is 1, and a pericentre of any depth errs by no more than that one.
  GPUSIM_HD static Real rate(const Probes<Real, kLanes>& at, int lane) {
    const Triple<Real> v{at.v[0][lane], at.v[1][lane], at.v[2][lane]};
    return std::sqrt(at.rate2[lane] * std::sqrt(squares(v, Real(100)) * Real(0.01)));
  }

  /// Whether its whole orbit lies deep within the softening of a singular centre. Its steps there
  /// would be countless, and would move it by nothing.
  [[nodiscard]] GPUSIM_HD bool rests_in_centre(const Group& at, int lane) const {
    // Where a host only changes quickly, a tracer at rest will not stay so.
    if (kIsWrapped && at.rate2[lane] * interval.duration * interval.duration < 1e4) return false;
    const Triple<Real> v{at.v[0][lane], at.v[1][lane], at.v[2][lane]};
    const Real per_rate = over_root(at.rate2[lane]);
    const Triple<Real> gain{at.acceleration[0][lane] * per_rate,
                            at.acceleration[1][lane] * per_rate,
                            at.acceleration[2][lane] * per_rate};
    return squares(v, squares(gain, Real(0))) < at.rate2[lane] * host.tiny / 256;
  }

  /// The rates half a step ahead. A step that is chosen there is nearly the one that the reversed
  /// orbit would take, so the errors of the ways in and out cancel.
  [[nodiscard]] GPUSIM_HD Points half_way(const Group& from, const Real* step) const {
    Points ahead = from;
    add(Real(0.5), step, from.v, ahead.x);
    add(Real(0.5), step, from.acceleration, ahead.v);
    for (int lane = 0; lane < kLanes; ++lane) ahead.time[lane] += step[lane] / 2;
    ahead.template sum<With::rate>(host);
    return ahead;
  }

  /// The accelerations are those at the positions, before and after.
  GPUSIM_HD void take(const Real* step, Group& tracers, double* work) const {
    Real mean_power[kLanes] = {};
    kick(scheme.kicks[0], step, tracers, mean_power);
    GPUSIM_NO_UNROLL
    for (int stage = 0; stage < Scheme::kStages; ++stage) {
      const Real drift = scheme.drifts[stage];
      add(drift, step, tracers.v, tracers.x);
      for (int lane = 0; lane < kLanes; ++lane) tracers.time[lane] += drift * step[lane];
      tracers.template sum<With::nothing>(host);
      kick(scheme.kicks[stage + 1], step, tracers, mean_power);
    }
    for (int lane = 0; kIsWrapped && lane < kLanes; ++lane)
      work[lane] += mean_power[lane] * step[lane];
  }

  /// The work is summed with the weights of the kicks, and so is of the scheme's own order.
  GPUSIM_HD static void kick(Real share, const Real* step, Group& tracers,
                             [[maybe_unused]] Real* mean_power) {
    add(share, step, tracers.acceleration, tracers.v);
    if constexpr (kIsWrapped) {
      for (int lane = 0; lane < kLanes; ++lane)
        mean_power[lane] = std::fma(share, tracers.power[lane], mean_power[lane]);
    }
  }

  GPUSIM_HD void add_work(std::int64_t first, const double* work) const {
    for (int lane = 0; lane < kLanes && lane < this->with_work(first, kLanes); ++lane) {
      const double before = HostWork::load(this->work_column, first + lane).done;
      HostWork{before + work[lane]}.store(this->work_column, first + lane);
    }
  }

  GPUSIM_HD static void add(Real share, const Real* step, const Real (&rates)[3][kLanes],
                            Real (&values)[3][kLanes]) {
    repeat<3>([&](int axis) {
      for (int lane = 0; lane < kLanes; ++lane)
        values[axis][lane] = std::fma(share * step[lane], rates[axis][lane], values[axis][lane]);
    });
  }
};

constexpr std::int64_t groups(std::int64_t count, int lanes) { return (count + lanes - 1) / lanes; }

constexpr Parts on_cpu(Parts parts) { return parts == Parts::fixed ? parts : Parts::harmonics; }

/// Returns run.template operator()<Real, kParts>() for those that the run needs.
template <class Run>
auto with_types(const Workspace& work, const Tables& tables, Run run) {
  const auto with_real = [&]<class Real>() {
    if (tables.count == 0) return run.template operator()<Real, Parts::fixed>();
    return tables.has_harmonics ? run.template operator()<Real, Parts::harmonics>()
                                : run.template operator()<Real, Parts::wrapped>();
  };
  return work.problem.is_extended() ? with_real.template operator()<double>()
                                    : with_real.template operator()<float>();
}

template <class Real, Parts kParts>
void push_in(Workspace& work, TracerHost& tracer_host, const StepBatch& batch) {
  const std::int64_t count = work.problem.count;
  const TracersInHost<Real> in_host(work, tracer_host.host());
  const Placement<Real>* placements =
      kParts == Parts::fixed ? nullptr : tracer_host.place_for<Real>(batch);
#ifdef __CUDACC__
  if (work.device.kind() == DeviceKind::gpu) {
    // A thread's tracers share its loads of the placements and the shapes.
    constexpr int kLanes = kParts == Parts::wrapped && std::is_same_v<Real, float> ? 2 : 1;
    return for_each(work.device, groups(count, kLanes),
                    PushTracers<Real, kLanes, kParts>{in_host, batch, placements});
  }
#endif
  const PushTracers<Real, kCpuLanes, on_cpu(kParts)> push{in_host, batch, placements};
#pragma omp parallel for schedule(static) if (count * batch.count > 4096)
  for (std::int64_t group = 0; group < groups(count, kCpuLanes); ++group) push(group);
}

template <class Real, Parts kParts>
TracerCounts advance_in(Workspace& work, [[maybe_unused]] const FoldScratch& sums,
                        const Host<double>& host, const TracerInterval& interval) {
  const std::int64_t count = work.problem.count;
  const TracersInHost<Real> in_host(work, host);
#ifdef __CUDACC__
  if (work.device.kind() == DeviceKind::gpu) {
    const auto words =
        fold_words<Fold::sum>(sums, count, AdvanceTracers<Real, 1, kParts>{in_host, interval});
    return {words[0], words[1]};
  }
#endif
  const AdvanceTracers<Real, kCpuLanes, on_cpu(kParts)> advance{in_host, interval};
  std::uint64_t forces = 0, unfinished = 0;
#pragma omp parallel for schedule(dynamic, 4) reduction(+ : forces, unfinished) if (count > 256)
  for (std::int64_t group = 0; group < groups(count, kCpuLanes); ++group) {
    const auto words = advance(group);
    forces += words[0];
    unfinished += words[1];
  }
  return {forces, unfinished};
}

}  // namespace

TracerHost::TracerHost(Device& device, const Host<double>& fixed, const TableSet& tables)
    : device_(&device),
      tables_(&tables),
      on_device_(device, tables),
      placements_(device, StepBatch::kMostSteps * std::ssize(tables.wrappers)),
      host_(fixed) {
  host_.tables = on_device_.view();
}

template <class Real>
const Placement<Real>* TracerHost::place_for(const StepBatch& batch) {
  std::vector<Placement<Real>> placed;
  for (int i = 0; i < batch.count; ++i) {
    for (const Wrapper& wrapper : tables_->wrappers)
      placed.push_back(placed_at<Real>(wrapper, tables_->pieces.data(), batch.steps[i].time));
  }
  device_->copy(placements_.data(), placed.data(), placed.size() * sizeof(Placement<Real>));
  device_->synchronize();
  return reinterpret_cast<const Placement<Real>*>(placements_.data());
}

void push_tracers(Workspace& work, TracerHost& host, const StepBatch& batch) {
  with_types(work, host.host().tables,
             [&]<class Real, Parts kParts>() { push_in<Real, kParts>(work, host, batch); });
  work.patches.boxes_outdated();
}

TracerCounts advance_tracers(Workspace& work, const FoldScratch& sums, const Host<double>& host,
                             const TracerInterval& interval) {
  work.patches.boxes_outdated();
  return with_types(work, host.tables, [&]<class Real, Parts kParts>() {
    return advance_in<Real, kParts>(work, sums, host, interval);
  });
}

}  // namespace gpusim::potentials
