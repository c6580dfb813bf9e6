#pragma once

#include "kernels/potentials/field_sum.hpp"
#include "kernels/potentials/wrapper.hpp"

namespace gpusim::potentials {

/// Probes of a host that has wrappers.
template <class Real, int kLanes>
struct WrappedProbes : Probes<Real, kLanes> {
  Real power[kLanes] = {};    ///< The potential's derivative by time, at a fixed place.
  Real change2[kLanes] = {};  ///< With the potential: the square of the rate of that change.

  template <With kWith>
  GPUSIM_HD void sum(const Host<Real>& host) {
    sum_fixed<kWith>(host);
    for (int i = 0; i < host.tables.count; ++i) {
      const Wrapper& wrapper = host.tables.wrappers[i];
      Placement<Real> placed[kLanes];
      for (int lane = 0; lane < kLanes; ++lane)
        placed[lane] = wrapper.placed<Real>(host.tables.pieces, this->time[lane]);
      add_wrapper<kWith, 1>(host, wrapper, placed);
    }
  }

  /// Where all have one time, at which each wrapper has been placed.
  GPUSIM_HD void sum_placed(const Host<Real>& host, const Placement<Real>* placed) {
    sum_fixed<With::nothing>(host);
    for (int i = 0; i < host.tables.count; ++i)
      add_wrapper<With::nothing, 0>(host, host.tables.wrappers[i], placed + i);
  }

 private:
  using Own = Probes<Real, kLanes>;

  template <With kWith>
  GPUSIM_HD void sum_fixed(const Host<Real>& host) {
    Own::template sum<kWith>(host);
    for (int lane = 0; lane < kLanes; ++lane) power[lane] = change2[lane] = 0;
  }

  /// A lane's placement is placed[kStride * lane].
  template <With kWith, int kStride>
  GPUSIM_HD void add_wrapper(const Host<Real>& host, const Wrapper& wrapper,
                             const Placement<Real>* placed) {
    Own own{};  // About the wrapper's centre, and before it is scaled.
    for (int lane = 0; lane < kLanes; ++lane) {
      GPUSIM_UNROLL
      for (int axis = 0; axis < 3; ++axis)
        own.x[axis][lane] = this->x[axis][lane] - placed[kStride * lane].centre[axis];
      own.time[lane] = this->time[lane];
    }
    Real own_power[kLanes] = {};
    for (int i = 0; i < wrapper.shapes; ++i) {
      own.template add<With::potential>(
          Catalogue{}, host.tables.shapes[wrapper.first_shape + i].template in<Real>(), host.tiny);
    }
    if (wrapper.shapes == 0 && wrapper.pull.count == 0) set_harmonics(host, wrapper, own);
    if (wrapper.pull.count > 0) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const Placement<Real>& at = placed[kStride * lane];
        GPUSIM_UNROLL
        for (int axis = 0; axis < 3; ++axis) {
          own.acceleration[axis][lane] = at.pull[axis];
          own.potential[lane] = std::fma(-at.pull[axis], own.x[axis][lane], own.potential[lane]);
          own_power[lane] = std::fma(-at.jerk[axis], own.x[axis][lane], own_power[lane]);
        }
      }
    }
    Real spin = 0;
    if (wrapper.pattern_speed != 0) {
      spin = static_cast<Real>(wrapper.pattern_speed);
      for (int lane = 0; lane < kLanes; ++lane) {
        own_power[lane] = spin * (own.x[0][lane] * own.acceleration[1][lane] -
                                  own.x[1][lane] * own.acceleration[0][lane]);
      }
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      const Placement<Real>& at = placed[kStride * lane];
      GPUSIM_UNROLL
      for (int axis = 0; axis < 3; ++axis) {
        const Real a = own.acceleration[axis][lane];
        this->acceleration[axis][lane] = std::fma(at.scale, a, this->acceleration[axis][lane]);
        own_power[lane] = std::fma(at.velocity[axis], a, own_power[lane]);
      }
      power[lane] = std::fma(at.scale, own_power[lane],
                             std::fma(at.growth, own.potential[lane], power[lane]));
      if constexpr (kWith != With::nothing) add_rates<kWith>(own, lane, at, spin, host.tiny);
    }
  }

  GPUSIM_HD static void set_harmonics(const Host<Real>& host, const Wrapper& wrapper, Own& own) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const LocalField<double> field =
          wrapper.harmonics.at(host.tables.terms, host.tables.coefficients,
                               {own.x[0][lane], own.x[1][lane], own.x[2][lane]}, host.tiny);
      GPUSIM_UNROLL
      for (int axis = 0; axis < 3; ++axis)
        own.acceleration[axis][lane] = static_cast<Real>(field.acceleration[axis]);
      own.potential[lane] = static_cast<Real>(field.potential);
      own.rate2[lane] = static_cast<Real>(field.frequency2);
      own.per_length2[lane] = static_cast<Real>(field.per_length2);
    }
  }

  template <With kWith>
  GPUSIM_HD void add_rates(const Own& own, int lane, const Placement<Real>& at, Real spin,
                           Real tiny) {
    const auto raise = [](Real& most, Real value) { most = value > most ? value : most; };
    const Real across = own.per_length2[lane], upward = own.per_height2[lane];
    const Real strength = std::fabs(at.scale);
    // A bar turns as fast however weak it is.
    const Real turning =
        spin * spin * (own.x[0][lane] * own.x[0][lane] + own.x[1][lane] * own.x[1][lane]) * across;
    const Real at_rest = strength * own.rate2[lane] + (1 - at_most<Real>(strength, 1)) * turning;
    const Triple<Real> u{at.velocity[0], at.velocity[1], at.velocity[2]};
    const auto of_motion = [&](const Triple<Real>& speed, Real per_l2, Real per_h2) {
      return squares(speed, Real(0)) * per_l2 + speed.z * speed.z * per_h2;
    };
    if constexpr (kWith == With::rate) {
      const Triple<Real> relative{this->v[0][lane] - u.x, this->v[1][lane] - u.y,
                                  this->v[2][lane] - u.z};
      raise(this->rate2[lane], at_rest + at.rate2 + at.swerve * std::sqrt(across) +
                                   of_motion(relative, across, upward));
    } else {
      this->potential[lane] += at.scale * own.potential[lane];
      raise(this->rate2[lane], at_rest);
      raise(this->per_length2[lane], across);
      raise(this->per_height2[lane], upward);
      // A particle that rides in a cusp must not stop the run. This is 1e-4 of the run's radius.
      const Real sharpest2 = Real(1e-12) / tiny;
      const Real held = at_most(across, sharpest2);
      raise(change2[lane], at.rate2 + at.swerve * std::sqrt(held) +
                               of_motion(u, held, at_most(upward, sharpest2)) / 4);
    }
  }
};

}  // namespace gpusim::potentials
