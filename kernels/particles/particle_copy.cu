#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/particles/particle_copy.hpp"

namespace gpusim {
namespace {

struct NumberRow {
  FieldView rows;
  std::int64_t first_row;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    rows[slot] = static_cast<Row>(first_row + slot);
  }
};

struct NumberOrigin {
  Origins origins;
  std::int64_t first;

  GPUSIM_HD void operator()(std::int64_t row) const { origins.of_row[row] = first + row; }
};

GPUSIM_HD void copy_particle(const AnyView& from, std::int64_t source, const AnyView& to,
                             std::int64_t target) {
  Word words[kFieldCount];
  GPUSIM_UNROLL
  for (int f = 0; f < kFieldCount; ++f) {
    const FieldView& field = from[static_cast<Field>(f)];
    words[f] = field.first == nullptr ? 0 : field[source];
  }
  GPUSIM_UNROLL
  for (int f = 0; f < kFieldCount; ++f) {
    const FieldView& field = to[static_cast<Field>(f)];
    if (field.first != nullptr) field[target] = words[f];
  }
}

struct CopyParticle {
  AnyView from;
  AnyView to;
  std::int64_t first;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    copy_particle(from, slot, to, first + slot);
  }
};

struct InCorner {
  AnyView particles;
  float edge;

  GPUSIM_HD bool operator()(std::int64_t slot) const {
    const Vec3 position = particles.position(slot);
    return position.x < edge && position.y < edge && position.z < edge;
  }
};

struct CopyCorner {
  InCorner chosen;
  AnyView sample;
  std::uint32_t* taken;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (chosen(slot)) copy_particle(chosen.particles, slot, sample, take_ticket(taken, 0));
  }
};

}  // namespace

void number_rows(ParticleStore& particles, std::int64_t first_row) {
  for_each(particles.device(), particles.count(),
           NumberRow{particles.view()[Field::row], first_row});
}

void number_origins(ParticleStore& particles, std::int64_t first) {
  if (particles.origins().of_row == nullptr) return;
  for_each(particles.device(), particles.count(), NumberOrigin{particles.origins(), first});
}

void copy_particles(const ParticleStore& from, std::int64_t count, ParticleStore& to,
                    std::int64_t first) {
  for_each(to.device(), count, CopyParticle{from.view(), to.view(), first});
}

void copy_remainders(const ParticleStore& from, ParticleStore& to) {
  if (from.remainders() == nullptr) return;
  to.extend();
  to.device().copy(to.remainders(), from.remainders(), to.count() * sizeof(Vec3));
}

ParticleStore in_layout(const ParticleStore& particles, const Mapping& mapping, bool with_mass) {
  Device& device = particles.device();
  const std::int64_t count = particles.count();
  const std::uint64_t* origins = particles.origins().of_row;
  ParticleStore copy =
      origins == nullptr
          ? ParticleStore(device, mapping, count, with_mass)
          : ParticleStore::with_origins(device, mapping, count, particles.capacity(), with_mass);
  copy_particles(particles, count, copy);
  if (origins != nullptr) device.copy(copy.origins().of_row, origins, count * sizeof *origins);
  copy_remainders(particles, copy);
  return copy;
}

ParticleStore corner_sample(const ParticleStore& particles, float edge, bool with_mass) {
  Device& device = particles.device();
  const InCorner chosen{particles.view(), edge};
  const auto count = static_cast<std::int64_t>(sum_each(device, particles.count(), chosen));
  ParticleStore sample(device, particles.mapping(), count, with_mass);
  const Buffer<std::uint32_t> taken(device, std::vector<std::uint32_t>{0});
  for_each(device, particles.count(), CopyCorner{chosen, sample.view(), taken.data()});
  number_rows(sample, 0);
  return sample;
}

}  // namespace gpusim
