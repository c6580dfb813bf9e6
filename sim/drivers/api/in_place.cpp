#include "sim/drivers/api/in_place.hpp"

#include <fmt/format.h>

#include "sim/setup/settle.hpp"

namespace gpusim::api {
namespace {

RealArray array_of(const Numbers& numbers) {
  return {const_cast<void*>(numbers.data), numbers.is_double};
}

Triple<double> triple_of(const std::array<double, 3>& x) { return {x[0], x[1], x[2]}; }

LoadedVectors loaded_positions(const Numbers& given, const Job& job) {
  constexpr double kFarthestInRadii = 1e12;
  const Universe& universe = job.setup.universe;
  if (!universe.isolated)
    return {array_of(given), factor_of_h(job.setup), universe.box_size, job.scales.length};
  return {.values = array_of(given),
          .unit = job.scales.length,
          .origin = triple_of(universe.origin),
          .reach = kFarthestInRadii * universe.radius};
}

LoadedVectors loaded_velocities(const Numbers& given, const Job& job) {
  const Config& config = job.setup.config;
  const double a = scale_factor(job.setup.universe, *config.time.start);
  return {
      .values = array_of(given),
      .scale = config.input->velocity_convention == VelocityConvention::gadget ? std::sqrt(a) : 1,
      .unit = job.scales.peculiar_velocity(a),
      .origin = triple_of(job.setup.universe.bulk_velocity)};
}

OutputUnits units_of(Property property, const Subject& subject, double time) {
  const Universe& universe = subject.setup.universe;
  const Scales& scales = subject.scales;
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
  const Problem& problem = job.problem;
  ParticleStore particles(*job.device, job.pipeline.mapping(), problem.count,
                          problem.has_mass_array());
  if (problem.is_extended) particles.extend();
  LoadCounts counts;
  clock.time("load", "in place", [&] {
    counts =
        load_arrays(loaded_positions(given.position, job), loaded_velocities(given.velocity, job),
                    {problem.has_mass_array() ? array_of(given.mass) : RealArray{},
                     factor_of_h(job.setup), job.scales.mass_unit, job.scales.has_integer_masses},
                    particles);
    return 0;
  });
  if (counts.faults > 0) return std::nullopt;
  if (counts.wrapped > 0) {
    log.note(
        fmt::format("input: wrapped {} particles from outside the box into it", counts.wrapped));
  }
  return particles;
}

void read_in_place(const Observation& seen, const Subject& subject, Property property,
                   const RealArray& values) {
  constexpr std::int64_t kPiece = 1 << 22;
  const ReadoutSource source = seen.by_row();
  Device& device = source.particles->device();
  const std::int64_t count = source.particles->count();
  const int width = width_of(property);
  const bool is_extended = property == Property::position && subject.problem.is_extended;
  const Quantity quantity = property == Property::position   ? Quantity::position
                            : property == Property::velocity ? Quantity::velocity
                                                             : Quantity::force;
  const Buffer<float> stored(device, width * std::min(count, kPiece));
  const Buffer<float> remainders(device, is_extended ? stored.size() : 0);
  for (std::int64_t first = 0; first < count; first += kPiece) {
    const std::int64_t rows = std::min(kPiece, count - first);
    property == Property::potential
        ? read_potentials(source, nullptr, first, rows, stored.data())
        : read_vectors(source, quantity, nullptr, first, rows, stored.data());
    if (is_extended)
      read_vectors(source, Quantity::remainder, nullptr, first, rows, remainders.data());
    const std::int64_t skipped = width * first * (values.is_double ? 8 : 4);
    convert_to_units(device, stored.data(), remainders.data(), width, rows,
                     units_of(property, subject, seen.moment.time),
                     {static_cast<char*>(values.data) + skipped, values.is_double});
  }
  device.synchronize();
}

}  // namespace gpusim::api
