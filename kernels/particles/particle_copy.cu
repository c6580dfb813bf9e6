#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/particles/compact_passes.hpp"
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

struct NumberGlobalIndex {
  GlobalIndices global_indices;
  std::int64_t first;

  GPUSIM_HD void operator()(std::int64_t row) const { global_indices.of_row[row] = first + row; }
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
  MeshGeometry mesh;
  float stretch;
  std::uint32_t* taken;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (!chosen(slot)) return;
    const std::int64_t target = take_ticket(taken, 0);
    copy_particle(chosen.particles, slot, sample, target);
    for (int axis = 0; axis < 3; ++axis) {
      const FieldView &x = sample[position_field(axis)], &v = sample[velocity_field(axis)];
      x.set(target, mesh.wrap_coordinate(stretch * x.get(target)));
      v.set(target, stretch * v.get(target));
    }
  }
};

struct WriteMember {
  AnyColumn column;
  Interval members;
  std::int64_t first;
  const float* values;

  GPUSIM_HD void operator()(std::int64_t index) const {
    column.set(first + index / members.count,
               static_cast<int>(members.first + index % members.count), as_word(values[index]));
  }
};

}  // namespace

void number_rows(ParticleStore& particles, std::int64_t first_row) {
  for_each(particles.device(), particles.count(),
           NumberRow{particles.view()[Field::row], first_row});
}

void number_global_indices(ParticleStore& particles, std::int64_t first) {
  if (particles.global_indices().of_row == nullptr) return;
  for_each(particles.device(), particles.count(),
           NumberGlobalIndex{particles.global_indices(), first});
}

void copy_particles(const ParticleStore& from, std::int64_t count, ParticleStore& to,
                    std::int64_t first) {
  for_each(to.device(), count, CopyParticle{from.view(), to.view(), first});
}

void copy_declared_columns(const ParticleStore& from, ParticleStore& to) {
  for (const ColumnSpec& column : to.format().columns()) {
    for (int member = 0; member < column.width; ++member) {
      to.device().copy(to.find(column).address(0, member), from.find(column).address(0, member),
                       to.count() * column.member_bytes);
    }
  }
}

void write_column(ParticleStore& particles, const ColumnSpec& column, const Interval& members,
                  const Interval& slots, const float* values) {
  for_each(particles.device(), members.count * slots.count,
           WriteMember{particles.find(column), members, slots.first, values});
}

ParticleStore in_layout(const ParticleStore& particles, const Mapping& mapping) {
  if (particles.is_compact())
    return compact_corner(particles, mapping, particles.format().compact.side);
  Device& device = particles.device();
  const std::int64_t count = particles.count();
  ParticleStore copy(device, mapping, count, particles.format(), particles.capacity());
  copy_particles(particles, count, copy);
  copy_declared_columns(particles, copy);
  if (const std::uint64_t* indices = particles.global_indices().of_row)
    device.copy(copy.global_indices().of_row, indices, count * sizeof *indices);
  return copy;
}

ParticleStore corner_sample(const ParticleStore& particles, const MeshGeometry& mesh,
                            float stretch) {
  if (particles.is_compact()) {
    const float side = static_cast<float>(particles.format().compact.side) / stretch;
    return compact_corner(particles, particles.mapping(), static_cast<int>(fmaxf(rintf(side), 2)));
  }
  Device& device = particles.device();
  const InCorner chosen{particles.view(), mesh.box / stretch};
  const auto count = static_cast<std::int64_t>(sum_each(device, particles.count(), chosen));
  ParticleStore sample(device, particles.mapping(), count,
                       {particles.format().with_mass, particles.format().codec});
  const Buffer<std::uint32_t> taken(device, std::vector<std::uint32_t>{0});
  for_each(device, particles.count(),
           CopyCorner{chosen, sample.view(), mesh, stretch, taken.data()});
  number_rows(sample, 0);
  return sample;
}

}  // namespace gpusim
