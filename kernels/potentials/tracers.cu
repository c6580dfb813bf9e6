#include <algorithm>

#include "kernels/backend/fold.cuh"
#include "kernels/potentials/field_sum.hpp"
#include "kernels/potentials/tracers.hpp"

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
  const auto real = [](double value) { return static_cast<Real>(value); };
  Host<Real> host{.count = exact.count, .tiny = real(exact.tiny)};
  for (int i = 0; i < exact.count; ++i) {
    const auto& [kind, parameters, centre, angle, pattern_speed] = exact.components[i];
    host.components[i] = {
        kind, {}, {real(centre.x), real(centre.y), real(centre.z)}, angle, pattern_speed};
    std::transform(std::begin(parameters), std::end(parameters), host.components[i].parameters,
                   real);
  }
  return host;
}

/// The particles of consecutive slots, from `first`. Past the last, it has copies of that.
template <class Real, int kLanes>
struct Tracers : Probes<Real, kLanes> {
  static constexpr bool kIsExtended = std::is_same_v<Real, double>;

  GPUSIM_HD void load(const AnyView& particles, std::int64_t first, std::int64_t count) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const std::int64_t slot = first + lane < count ? first + lane : count - 1;
      const Vec3 position = particles.position(slot);
      const Vec3 remainder = kIsExtended ? particles.remainder(slot) : Vec3{};
      const Vec3 velocity = particles.velocity(slot);
      repeat<3>([&](int axis) {
        this->x[axis][lane] = Real{position[axis]} + Real{remainder[axis]};
        this->v[axis][lane] = velocity[axis];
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
        particles[velocity_field(axis)].set(slot, static_cast<float>(this->v[axis][lane]));
      });
    }
  }
};

template <class Real, int kLanes>
struct PushTracers {
  AnyView particles;
  std::int64_t count;
  Host<Real> host;
  StepBatch batch;

  GPUSIM_HD void operator()(std::int64_t index) const {
    Tracers<Real, kLanes> tracers{};
    tracers.load(particles, index * kLanes, count);
    for (int i = 0; i < batch.count; ++i) {
      const Real kick = batch.steps[i].kick, drift = batch.steps[i].drift;
      for (double& time : tracers.time) time = batch.steps[i].time;
      tracers.template sum<With::nothing>(host);
      repeat<3>([&](int axis) {
        for (int lane = 0; lane < kLanes; ++lane) {
          Real& x = tracers.x[axis][lane];
          Real& v = tracers.v[axis][lane];
          // Only what can be stored, so that the end of a batch changes nothing.
          v = to_bits<kSingleBits>(std::fma(kick, tracers.acceleration[axis][lane], v));
          x = to_bits<2 * kSingleBits>(std::fma(drift, v, x));
        }
      });
    }
    tracers.store(particles, index * kLanes, count);
  }
};

template <class Real, int kLanes>
struct AdvanceTracers {
  /// Steps may be this share of the interval, which takes a tracer through a singular centre. After
  /// kMostShortSteps, as many again must finish it: one that is caught there cannot stall the run.
  static constexpr double kShortestShare = 0x1p-30;
  static constexpr int kMostShortSteps = 1 << 15;

  AnyView particles;
  std::int64_t count;
  Host<Real> host;
  TracerInterval interval;

  /// Returns how many forces it found.
  GPUSIM_HD std::array<std::uint64_t, 1> operator()(std::int64_t index) const {
    Tracers<Real, kLanes> tracers{};
    tracers.load(particles, index * kLanes, count);
    double left[kLanes];
    Real step[kLanes];  // 0 for those that have arrived.
    for (int lane = 0; lane < kLanes; ++lane) {
      left[lane] = index * kLanes + lane < count ? interval.duration : 0;
      step[lane] = 0;
    }
    const auto kick = [&] {
      repeat<3>([&](int axis) {
        for (int lane = 0; lane < kLanes; ++lane) {
          Real& v = tracers.v[axis][lane];
          v = std::fma(step[lane] / 2, tracers.acceleration[axis][lane], v);
        }
      });
    };
    const double per_duration = 1 / interval.duration;
    const auto per_resolution = static_cast<Real>(1 / interval.resolution);
    std::uint64_t forces = 0;
    for (int taken = 0;; ++taken) {
      const auto most_rate = static_cast<Real>(
          (taken < kMostShortSteps ? 1 / kShortestShare : kMostShortSteps) * per_duration);
      for (int lane = 0; lane < kLanes; ++lane)
        tracers.time[lane] = interval.start + (interval.duration - left[lane]);
      tracers.template sum<With::rate>(host);
      kick();
      int moving = 0;
      for (int lane = 0; lane < kLanes; ++lane) {
        const auto rest = static_cast<Real>(left[lane]);
        const Real rate = std::sqrt(tracers.rate2[lane]) * per_resolution;
        const Real steps = std::ceil(rest * at_most(rate, most_rate));
        moving += rest > 0 ? 1 : 0;
        step[lane] = steps > 1 ? rest / steps : rest;
        left[lane] = steps > 1 ? left[lane] - step[lane] : 0;
      }
      if (moving == 0) {
        tracers.store(particles, index * kLanes, count);
        return {forces};
      }
      forces += moving;
      kick();
      repeat<3>([&](int axis) {
        for (int lane = 0; lane < kLanes; ++lane) {
          Real& x = tracers.x[axis][lane];
          x = std::fma(step[lane], tracers.v[axis][lane], x);
        }
      });
    }
  }
};

constexpr std::int64_t cpu_groups(std::int64_t count) {
  return (count + kCpuLanes - 1) / kCpuLanes;
}

template <class Real>
void push_in(Workspace& work, const Host<Real>& host, const StepBatch& batch) {
  const std::int64_t count = work.problem.count;
#ifdef __CUDACC__
  if (work.device.kind() == DeviceKind::gpu)
    return for_each(work.device, count,
                    PushTracers<Real, 1>{work.particles.view(), count, host, batch});
#endif
  const PushTracers<Real, kCpuLanes> push{work.particles.view(), count, host, batch};
#pragma omp parallel for schedule(static) if (count * batch.count > 4096)
  for (std::int64_t group = 0; group < cpu_groups(count); ++group) push(group);
}

template <class Real>
std::uint64_t advance_in(Workspace& work, [[maybe_unused]] const FoldScratch& sums,
                         const Host<Real>& host, const TracerInterval& interval) {
  const std::int64_t count = work.problem.count;
#ifdef __CUDACC__
  if (work.device.kind() == DeviceKind::gpu) {
    return fold_words<Fold::sum>(
        sums, count, AdvanceTracers<Real, 1>{work.particles.view(), count, host, interval})[0];
  }
#endif
  const AdvanceTracers<Real, kCpuLanes> advance{work.particles.view(), count, host, interval};
  std::uint64_t forces = 0;
#pragma omp parallel for schedule(dynamic, 4) reduction(+ : forces) if (count > 256)
  for (std::int64_t group = 0; group < cpu_groups(count); ++group) forces += advance(group)[0];
  return forces;
}

}  // namespace

void push_tracers(Workspace& work, const Host<double>& host, const StepBatch& batch) {
  work.problem.is_extended() ? push_in(work, host, batch)
                             : push_in(work, in_precision<float>(host), batch);
  work.patches.boxes_outdated();
}

std::uint64_t advance_tracers(Workspace& work, const FoldScratch& sums, const Host<double>& host,
                              const TracerInterval& interval) {
  work.patches.boxes_outdated();
  return work.problem.is_extended() ? advance_in(work, sums, host, interval)
                                    : advance_in(work, sums, in_precision<float>(host), interval);
}

}  // namespace gpusim::potentials
