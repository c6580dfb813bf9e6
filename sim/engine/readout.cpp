#include "sim/engine/readout.hpp"

#include <algorithm>
#include <stdexcept>

#include "sim/system/io_ranks.hpp"

namespace gpusim {

namespace {

std::vector<float> read_internal(const ParticleSystem& system, const ReadoutSource& source,
                                 int width, const RowReader& read) {
  const ParticleStore& particles = *source.particles;
  if (system.ranks().are_several()) return gather_on_io_ranks(system, particles, width, read);
  std::vector<float> values(width * particles.count());
  const Buffer<float> piece(particles.device(), width * std::min(particles.count(), kPieceRows),
                            MemorySpace::staging);
  for_each_piece({}, particles.count(), [&](std::int64_t first, std::int64_t rows) {
    read(first, rows, piece.data());
    particles.device().synchronize();
    std::copy_n(piece.data(), width * rows, &values[width * first]);
  });
  return values;
}

}  // namespace

std::vector<double> Readout::read(const ParticleSystem& system, Property property) const {
  const ReadoutSource rows = by_row();
  const Scales& scales = system.scales;
  const Universe& universe = system.universe;
  const double a = scale_factor(universe, moment.time);
  const auto in_units = [&](const RowReader& reader, double unit,
                            const std::array<double, 3>& offset = {}) {
    const int width = width_of(property);
    const std::vector<float> internal = read_internal(system, rows, width, reader);
    std::vector<double> values(internal.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = offset[i % width] + unit * internal[i];
    return values;
  };
  const auto vectors = [&](Quantity quantity) {
    return std::bind_front(read_vectors, rows, quantity, nullptr);
  };
  switch (property) {
    case Property::position: {
      std::vector<double> x =
          in_units(vectors(Quantity::position), scales.length, universe.origin_at(moment.time));
      if (!system.problem.is_extended()) return x;
      std::ranges::transform(
          x, in_units(vectors(Quantity::remainder), scales.length), x.begin(),
          [&](double rounded, double rest) {
            return rounded + rest +
                   (!universe.isolated && rounded + rest < 0 ? universe.box_size : 0);
          });
      return x;
    }
    case Property::velocity: {
      const double unit = scales.peculiar_velocity(a);
      std::vector<double> v = in_units(vectors(Quantity::velocity), unit, universe.bulk_velocity);
      if (system.problem.has_velocity_remainders()) {
        std::ranges::transform(v, in_units(vectors(Quantity::velocity_remainder), unit), v.begin(),
                               std::plus{});
      }
      return v;
    }
    case Property::acceleration:
      return in_units(vectors(Quantity::force), scales.force / (a * a));
    case Property::potential:
      return in_units(std::bind_front(read_potentials, rows, nullptr), scales.potential);
  }
  throw std::logic_error("no such property");
}

std::vector<double> Observation::read(const Subject& subject, Property property) const {
  return readout->read(subject.plan(), property);
}

}  // namespace gpusim
