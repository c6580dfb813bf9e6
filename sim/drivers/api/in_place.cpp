#include "sim/drivers/api/in_place.hpp"

#include <fmt/format.h>

namespace gpusim::api {
namespace {

RealArray array_of(const Numbers& numbers) {
  return {const_cast<void*>(numbers.data), numbers.is_double};
}

Triple<double> triple_of(const std::array<double, 3>& x) { return {x[0], x[1], x[2]}; }

LoadedVectors loaded_positions(const Numbers& given, const Job& job) {
  constexpr double kFarthestInRadii = 1e12;
  const Universe& universe = job.plan.universe;
  if (!universe.isolated)
    return {array_of(given), job.plan.input->factor_of_h, universe.box_size,
            job.plan.scales.length};
  return {.values = array_of(given),
          .unit = job.plan.scales.length,
          .origin = triple_of(universe.origin),
          .farthest = kFarthestInRadii * universe.radius};
}

LoadedVectors loaded_velocities(const Numbers& given, const Job& job) {
  const Config& config = job.plan.config;
  const double a = scale_factor(job.plan.universe, *config.time.start);
  return {
      .values = array_of(given),
      .scale = config.input->velocity_convention == VelocityConvention::gadget ? std::sqrt(a) : 1,
      .unit = job.plan.scales.peculiar_velocity(a),
      .origin = triple_of(job.plan.universe.bulk_velocity)};
}

OutputUnits units_of(Property property, const ParticleSystem& system, double time) {
  const Universe& universe = system.universe;
  const Scales& scales = system.scales;
  const double a = scale_factor(universe, time);
  switch (property) {
    case Property::position:
      return {scales.length, triple_of(universe.origin_at(time)),
              universe.isolated ? 0 : universe.box_size};
    case Property::velocity:
      return {scales.peculiar_velocity(a), triple_of(universe.bulk_velocity)};
    case Property::acceleration:
      return {scales.force / (a * a)};
    case Property::potential:
      break;
  }
  return {scales.potential};
}

}  // namespace

std::optional<ParticleStore> load_in_place(const Particles& given, const Job& job,
                                           StageClock& clock, const Log& log) {
  const Problem& problem = job.plan.problem;
  ParticleStore particles(*job.device, job.pipeline.mapping(), problem.count, problem.format());
  LoadCounts counts;
  clock.time("load", "in place", [&] {
    counts = load_arrays(
        loaded_positions(given.position, job), loaded_velocities(given.velocity, job),
        {problem.has_mass_array() ? array_of(given.mass) : RealArray{}, job.plan.input->factor_of_h,
         job.plan.scales.mass_unit, job.plan.scales.has_integer_masses},
        particles);
  });
  if (counts.faults > 0) return std::nullopt;
  if (counts.wrapped > 0) {
    log.note(
        fmt::format("input: wrapped {} particles from outside the box into it", counts.wrapped));
  }
  return particles;
}

void read_in_place(const Readout& seen, const ParticleSystem& system, Property property,
                   const RealArray& values) {
  constexpr std::int64_t kPiece = 1 << 22;
  const ReadoutSource source = seen.by_row();
  Device& device = source.particles->device();
  const std::int64_t count = source.particles->count();
  const int width = width_of(property);
  const bool is_position = property == Property::position;
  const bool is_extended =
      is_position ? system.problem.is_extended()
                  : property == Property::velocity && system.problem.has_velocity_remainders();
  const Quantity remainder = is_position ? Quantity::remainder : Quantity::velocity_remainder;
  const Quantity quantity = is_position                      ? Quantity::position
                            : property == Property::velocity ? Quantity::velocity
                                                             : Quantity::force;
  const Buffer<float> stored(device, width * std::min(count, kPiece));
  const Buffer<float> remainders(device, is_extended ? stored.size() : 0);
  for (std::int64_t first = 0; first < count; first += kPiece) {
    const std::int64_t rows = std::min(kPiece, count - first);
    property == Property::potential
        ? read_potentials(source, nullptr, first, rows, stored.data())
        : read_vectors(source, quantity, nullptr, first, rows, stored.data());
    if (is_extended) read_vectors(source, remainder, nullptr, first, rows, remainders.data());
    const std::int64_t skipped = width * first * (values.is_double ? 8 : 4);
    convert_to_units(device, stored.data(), remainders.data(), width, rows,
                     units_of(property, system, seen.moment.time),
                     {static_cast<char*>(values.data) + skipped, values.is_double});
  }
  device.synchronize();
}

}  // namespace gpusim::api
