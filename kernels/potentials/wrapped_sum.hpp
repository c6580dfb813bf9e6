#pragma once

#include "kernels/physics/field_rates.hpp"
#include "kernels/potentials/field_sum.hpp"
#include "kernels/potentials/placements.hpp"

namespace gpusim::potentials {

/// Probes of a host that has wrappers. Harmonics take many registers, so a kernel may be told that
/// there are none.
template <class Real, int kLanes, bool kMayHaveHarmonics = true>
struct WrappedProbes : Probes<Real, kLanes> {
  Real power[kLanes] = {};     ///< The potential's derivative by time, at a fixed place.
  RatesOfField<Real> rates{};  ///< With the potential, which only one lane may ask for.

  template <With kWith>
  GPUSIM_HD void sum(const Host<Real>& host) {
    sum_fixed<kWith>(host);
    for (int i = 0; i < host.tables.count; ++i) {
      const Wrapper& wrapper = host.tables.wrappers[i];
      const Placements<Real, kLanes, kWith != With::nothing> placed(wrapper, host.tables.pieces,
                                                                    this->time);
      add_wrapper<kWith>(host, wrapper, placed);
    }
  }

  /// Where all have one time, at which each wrapper has been placed.
  GPUSIM_HD void sum_placed(const Host<Real>& host, const Placement<Real>* placed) {
    sum_fixed<With::nothing>(host);
    GPUSIM_NO_UNROLL
    for (int i = 0; i < host.tables.count; ++i)
      add_wrapper<With::nothing>(host, host.tables.wrappers[i], SharedPlacement{placed[i]});
  }

 private:
  using Base = Probes<Real, kLanes>;

  struct SharedPlacement {
    Placement<Real> of_all;

    GPUSIM_HD const Placement<Real>& operator[](int /*lane*/) const { return of_all; }
  };

  template <With kWith>
  GPUSIM_HD void sum_fixed(const Host<Real>& host) {
    Base::template sum<kWith>(host);
    for (int lane = 0; lane < kLanes; ++lane) power[lane] = 0;
    if constexpr (kWith == With::potential) {
      static_assert(kLanes == 1);
      rates = {this->rate2[0], this->per_length2[0], this->per_height2[0], 0, {}};
    }
  }

  [[nodiscard]] GPUSIM_HD Triple<Real> from_centre(int lane, const Placement<Real>& at) const {
    return {this->x[0][lane] - at.centre[0], this->x[1][lane] - at.centre[1],
            this->x[2][lane] - at.centre[2]};
  }

  GPUSIM_HD static Real dot(const Real (&a)[3], const Triple<Real>& b, Real more) {
    return std::fma(a[0], b.x, std::fma(a[1], b.y, std::fma(a[2], b.z, more)));
  }

  /// A lane's placement is placed[lane].
  template <With kWith, class Placed>
  GPUSIM_HD void add_wrapper(const Host<Real>& host, const Wrapper& wrapper, const Placed& placed) {
    if (wrapper.pull.count > 0) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const Placement<Real>& at = placed[lane];
        const Triple<Real> r = from_centre(lane, at);
        const LocalField<Real> field{
            {at.pull[0], at.pull[1], at.pull[2]}, -dot(at.pull, r, 0), 0, 0};
        add_placed<kWith>(lane, at, field, -dot(at.jerk, r, 0), 0, host.tiny);
      }
    } else if (kMayHaveHarmonics && wrapper.shapes == 0) {
      for (int lane = 0; lane < kLanes; ++lane) {
        add_placed<kWith>(lane, placed[lane],
                          of_harmonics(host, wrapper, from_centre(lane, placed[lane])), 0, 0,
                          host.tiny);
      }
    } else {
      const Shape* shapes = host.tables.shapes + wrapper.first_shape;
      GPUSIM_NO_UNROLL
      for (int i = 0; i < wrapper.shapes; ++i)
        add_shape<kWith>(Catalogue{}, shapes[i].template in<Real>(), placed, host.tiny);
    }
  }

  template <With kWith, class Kind, class... Others, class Placed>
  GPUSIM_HD void add_shape(KindList<Kind, Others...> /*kinds*/, const Component<Real>& shape,
                           const Placed& placed, Real tiny) {
    if constexpr (sizeof...(Others) > 0) {
      if (shape.kind != Base::template kIndex<Kind>)
        return add_shape<kWith>(KindList<Others...>{}, shape, placed, tiny);
    }
    const Component<Real> own = shape;  // So that no store can be taken to change it.
    for (int lane = 0; lane < kLanes; ++lane) {
      const Triple<Real> r = from_centre(lane, placed[lane]);
      const LocalField<Real> field =
          Base::template turned_field<Kind>(own, r, this->time[lane], tiny);
      Real of_torque = 0, turning2 = 0;
      if constexpr (!Kind::kIsAxisymmetric) {
        const auto spin = static_cast<Real>(own.pattern_speed);
        of_torque = spin * (r.x * field.acceleration.y - r.y * field.acceleration.x);
        turning2 = spin * spin * (r.x * r.x + r.y * r.y) * field.per_length2;
      }
      add_placed<kWith>(lane, placed[lane], field, of_torque, turning2, tiny);
    }
  }

  GPUSIM_HD static LocalField<Real> of_harmonics(const Host<Real>& host, const Wrapper& wrapper,
                                                 const Triple<Real>& r) {
    const auto real = [](double value) { return static_cast<Real>(value); };
    const Triple<double> x{r.x, r.y, r.z};
    const LocalField<double> field =
        wrapper.harmonics.at(host.tables.terms, host.tables.coefficients, x, host.tiny);
    const Triple<double>& a = field.acceleration;
    return {{real(a.x), real(a.y), real(a.z)},
            real(field.potential),
            real(field.frequency2),
            real(field.per_length2)};
  }

  /// Scales and adds a field. `own_power` is its potential's derivative by time about its centre,
  /// and `turning2` the square of the rate at which it changes by turning.
  template <With kWith>
  GPUSIM_HD void add_placed(int lane, const Placement<Real>& at, const LocalField<Real>& field,
                            Real own_power, Real turning2, Real tiny) {
    const Triple<Real>& a = field.acceleration;
    this->acceleration[0][lane] = std::fma(at.scale, a.x, this->acceleration[0][lane]);
    this->acceleration[1][lane] = std::fma(at.scale, a.y, this->acceleration[1][lane]);
    this->acceleration[2][lane] = std::fma(at.scale, a.z, this->acceleration[2][lane]);
    power[lane] = std::fma(at.scale, dot(at.velocity, a, own_power),
                           std::fma(at.growth, field.potential, power[lane]));

    // A bar turns as fast however weak it is.
    const Real strength = std::fabs(at.scale);
    const Real at_rest = strength * field.frequency2 + (strength > 1 ? strength : 1) * turning2;
    if constexpr (kWith == With::rate) {
      const Triple<Real> relative{this->v[0][lane] - at.velocity[0],
                                  this->v[1][lane] - at.velocity[1],
                                  this->v[2][lane] - at.velocity[2]};
      const Real own = at_rest + at.rate2 + at.swerve * std::sqrt(field.per_length2) +
                       squares(relative, Real(0)) * field.per_length2 +
                       relative.z * relative.z * field.per_height2;
      this->rate2[lane] = own > this->rate2[lane] ? own : this->rate2[lane];
    } else if constexpr (kWith == With::potential) {
      this->potential[lane] += at.scale * field.potential;
      // A particle that rides in a cusp must not stop the run. This is 1e-4 of the run's radius.
      const Real held = at_most(field.per_length2, Real(1e-12) / tiny);
      rates.add({at_rest,
                 field.per_length2,
                 field.per_height2,
                 at.rate2 + at.swerve * std::sqrt(held),
                 {at.velocity[0], at.velocity[1], at.velocity[2]}});
    }
  }
};

}  // namespace gpusim::potentials
