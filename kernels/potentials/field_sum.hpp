#pragma once

#include "kernels/potentials/catalogue.hpp"
#include "kernels/potentials/component.hpp"

namespace gpusim::potentials {

/// What is summed besides the accelerations.
enum class With { nothing, potential, rate };

/// Some points at which the host's field is summed. A GPU thread has one. A CPU thread has enough
/// to fill its vectors, for the choice of the kind is made once for all of them.
template <class Real, int kLanes>
struct Probes {
  Real x[3][kLanes];
  Real v[3][kLanes];    ///< For the rate.
  double time[kLanes];  ///< For components that turn.

  Real acceleration[3][kLanes] = {};
  Real potential[kLanes] = {};
  /// The square of the fastest rate at which a component's force changes. With the potential, it
  /// is that of a point at rest.
  Real rate2[kLanes] = {};
  Real per_length2[kLanes] = {};  ///< With the potential: the largest of any component's.
  Real per_height2[kLanes] = {};

  template <With kWith>
  GPUSIM_HD void sum(const Host<Real>& host) {
    for (int lane = 0; lane < kLanes; ++lane) {
      acceleration[0][lane] = acceleration[1][lane] = acceleration[2][lane] = 0;
      potential[lane] = rate2[lane] = per_length2[lane] = per_height2[lane] = 0;
    }
    for (int i = 0; i < host.count; ++i) add<kWith>(Catalogue{}, host.components[i], host.tiny);
  }

  template <With kWith, class Kind, class... Others>
  GPUSIM_HD void add(KindList<Kind, Others...> /*kinds*/, const Component<Real>& component,
                     Real tiny) {
    if constexpr (sizeof...(Others) > 0) {
      if (component.kind != kIndex<Kind>) return add<kWith>(KindList<Others...>{}, component, tiny);
    }
    const Component<Real> own = component;  // So that no store can be taken to change it.
    for (int lane = 0; lane < kLanes; ++lane) {
      const Triple<Real> at{x[0][lane] - own.centre.x, x[1][lane] - own.centre.y,
                            x[2][lane] - own.centre.z};
      const LocalField<Real> field = turned_field<Kind>(own, at, time[lane], tiny);
      acceleration[0][lane] += field.acceleration.x;
      acceleration[1][lane] += field.acceleration.y;
      acceleration[2][lane] += field.acceleration.z;
      if constexpr (kWith == With::potential) {
        potential[lane] += field.potential;
        const auto spin2 = static_cast<Real>(own.pattern_speed * own.pattern_speed);
        const auto raise = [](Real& most, Real value) { most = value > most ? value : most; };
        raise(rate2[lane],
              field.frequency2 + spin2 * (at.x * at.x + at.y * at.y) * field.per_length2);
        raise(per_length2[lane], field.per_length2);
        raise(per_height2[lane], field.per_height2);
      }
      if constexpr (kWith == With::rate) {
        const auto spin = static_cast<Real>(own.pattern_speed);
        const Triple<Real> relative{v[0][lane] + spin * at.y, v[1][lane] - spin * at.x, v[2][lane]};
        const bool is_at_centre = squares(at, Real(0)) == 0;  // It may rest there, however sharp.
        const Real own_rate2 = (is_at_centre ? 0 : field.frequency2) +
                               squares(relative, Real(0)) * field.per_length2 +
                               relative.z * relative.z * field.per_height2;
        rate2[lane] = own_rate2 > rate2[lane] ? own_rate2 : rate2[lane];
      }
    }
  }

 protected:
  template <class Kind>
  GPUSIM_HD static LocalField<Real> turned_field(const Component<Real>& component,
                                                 const Triple<Real>& at, double when, Real tiny) {
    if constexpr (Kind::kIsAxisymmetric) {
      return Kind::at(component.parameters, at, tiny);
    } else {
      const double phase = std::fma(component.pattern_speed, when, component.angle);
      const auto angle = static_cast<Real>(phase - 2 * M_PI * std::rint(phase * (0.5 / M_PI)));
      const Real c = std::cos(angle), s = std::sin(angle);
      LocalField<Real> field = Kind::at(
          component.parameters, Triple<Real>{c * at.x + s * at.y, c * at.y - s * at.x, at.z}, tiny);
      const Triple<Real> a = field.acceleration;
      field.acceleration = {c * a.x - s * a.y, s * a.x + c * a.y, a.z};
      return field;
    }
  }

  template <class Kind>
  static constexpr int kIndex = Catalogue::index_of<Kind>();
};

}  // namespace gpusim::potentials
