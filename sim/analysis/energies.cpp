#include "sim/analysis/energies.hpp"

#include <cmath>

#include "sim/external/host.hpp"

namespace gpusim {

namespace {

double kinetic_energy(const ParticleSystem& system, double twice_kinetic, double time) {
  const double speed = system.scales.peculiar_velocity(scale_factor(system.universe, time));
  return twice_kinetic / 2 * system.scales.mass_unit * speed * speed;
}

using Vector = std::array<double, 3>;

void add_cross_product(const Vector& a, const Vector& b, double factor, Vector& sum) {
  for (int axis = 0; axis < 3; ++axis) {
    const int next = (axis + 1) % 3;
    const int last = (axis + 2) % 3;
    sum[axis] += factor * (a[next] * b[last] - a[last] * b[next]);
  }
}

/// `moment` is the sum of m x, in internal units.
void add_bulk_motion(const ParticleSystem& system, const Vector& moment, DiagnosticsRow& row) {
  const Vector& velocity = system.universe.bulk_velocity;
  for (int axis = 0; axis < 3; ++axis) {
    const double momentum = system.labels->total_mass * velocity[axis];
    row.kinetic += velocity[axis] * (row.momentum[axis] + momentum / 2);
    row.momentum[axis] += momentum;
  }
  add_cross_product(moment, velocity, system.scales.mass_unit * system.scales.length,
                    row.angular_momentum);
}

}  // namespace

void KineticIntegral::sample(const ParticleSystem& system, const FoldScratch& sums,
                             const ReadoutSource& source, double a) {
  add(a, kinetic_energy(system, sum_twice_kinetic(sums, source), a));
}

/// Between samples, a T is taken to be a power of a, as it is in linear growth and in free flight.
void KineticIntegral::add(double a, double energy) {
  if (time > 0) {
    const double from = time * kinetic;
    const double to = a * energy;
    const bool is_power_law = from > 0 && to > 0 && std::abs(to / from - 1) > 1e-6;
    const double mean = is_power_law ? (to - from) / std::log(to / from) : (from + to) / 2;
    integral += mean * std::log(a / time);
  }
  time = a;
  kinetic = energy;
}

bool is_row_due(const OutputConfig& output, const DiagnosticsRow* last, std::int64_t step) {
  const std::int64_t every = output.diagnostics_every;
  return last == nullptr || (every > 0 && step / every > last->step / every);
}

DiagnosticsRow measure_row(const Plan& plan, const FoldScratch& sums, const ReadoutSource& source,
                           std::int64_t step, double time, KineticIntegral& integral) {
  const Universe& universe = plan.universe;
  const Scales& scales = plan.scales;
  const double a = scale_factor(universe, time);
  const MotionSums motion =
      source.exact_motion != nullptr ? *source.exact_motion : sum_motion(sums, source);

  DiagnosticsRow row;
  row.step = step;
  row.time = time;
  row.kinetic = kinetic_energy(plan, motion.twice_kinetic, time);
  row.potential = motion.twice_potential / 2 * scales.mass_unit * scales.potential / a;
  for (int axis = 0; axis < 3; ++axis) {
    row.momentum[axis] = motion.momentum[axis] * scales.mass_unit * scales.momentum / a;
    row.angular_momentum[axis] =
        motion.angular_momentum[axis] * scales.mass_unit * scales.momentum * scales.length;
  }
  if (universe.moves()) add_bulk_motion(plan, sum_mass_moment(sums, source), row);
  add_cross_product(universe.origin_at(time), row.momentum, 1, row.angular_momentum);
  if (universe.cosmology) integral.add(a, row.kinetic);
  row.balance = a * (row.kinetic + row.potential) + integral.integral;
  if (const auto rotation = steady_rotation(plan.config);
      rotation && rotation->pattern_speed != 0) {
    Vector about_axis = row.angular_momentum;
    add_cross_product(rotation->centre, row.momentum, -1, about_axis);
    row.balance -= rotation->pattern_speed * about_axis[2];
  }
  return row;
}

}  // namespace gpusim
