#pragma once

#include "kernels/backend/for_each.cuh"
#include "kernels/gravity/force_targets.hpp"

namespace gpusim {

/// An external field at one point: physical, and in the run's units.
struct FieldValue {
  Triple<double> acceleration;
  double potential;
  double frequency2 = 0;  ///< Of a circular orbit here. A cusp that states it gets shorter steps.
  /// Over the square of the distance in which the force changes, and of the height, if stated.
  double per_length2 = 0, per_height2 = 0;
  double change2 = 0;         ///< Over the square of the time in which it changes here, if stated,
  Triple<double> velocity{};  ///< for a point that moves so, in the run's direction of time.
};

struct FieldSums {
  AnyView particles;
  ForceTargets targets;

  /// In the run's units.
  [[nodiscard]] GPUSIM_HD Triple<double> position(std::int64_t slot) const {
    const Triple<double> x = particles.exact_position(slot);
    const Triple<double>& origin = targets.origin;
    return {origin.x + targets.length * x.x, origin.y + targets.length * x.y,
            origin.z + targets.length * x.z};
  }

  GPUSIM_HD void add(std::int64_t slot, const FieldValue& value) const {
    const Row row = particles[Field::row][slot];
    if (targets.rates != nullptr) {
      const auto held = [](double rate) { return static_cast<float>(fmin(rate, 1e37)); };
      const double per_speed = 1 / (sqrt(targets.frequency2) * targets.length);
      const auto speed = [=](double u) { return static_cast<float>(u * per_speed); };
      const Triple<double>& u = value.velocity;
      targets.rates[row].add({held(value.frequency2 / targets.frequency2),
                              held(value.per_length2 * targets.length * targets.length),
                              held(value.per_height2 * targets.length * targets.length),
                              held(value.change2 / targets.frequency2),
                              {speed(u.x), speed(u.y), speed(u.z)}});
    }
    Acceleration& sum = targets.sums[row];
    sum.force.x += static_cast<float>(value.acceleration.x / targets.acceleration);
    sum.force.y += static_cast<float>(value.acceleration.y / targets.acceleration);
    sum.force.z += static_cast<float>(value.acceleration.z / targets.acceleration);
    sum.potential += static_cast<float>(value.potential / targets.potential);
  }
};

template <class Function>
struct AddField : FieldSums {
  Function field;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (targets.active.has(slot)) add(slot, field(position(slot), targets.time));
  }
};

/// Adds field(position, time), a GPUSIM_HD function that returns a FieldValue, for each active
/// particle.
template <class Function>
void add_field(const ForceTargets& targets, const Function& field) {
  const ParticleStore& particles = *targets.particles;
#ifndef __CUDACC__
  if (particles.device().kind() == DeviceKind::gpu) {
    throw std::runtime_error(
        "a force term that nvcc did not compile needs pipeline.device = \"cpu\"");
  }
#endif
  for_each(particles.device(), particles.count(),
           AddField<Function>{{particles.view(), targets}, field});
}

}  // namespace gpusim
