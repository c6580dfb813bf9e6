#include <numeric>

#include "kernels/backend/for_each.cuh"
#include "kernels/backend/search.hpp"
#include "kernels/particles/readout.hpp"
#include "kernels/physics/shuffle.hpp"

namespace gpusim {
namespace {

struct IndexRow {
  FieldView rows;
  std::uint32_t* slot_of_row;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    slot_of_row[rows[slot]] = static_cast<std::uint32_t>(slot);
  }
};

GPUSIM_HD std::int64_t look_up(const std::uint32_t* table, std::int64_t index) {
  return table == nullptr ? index : table[index];
}

/// A thread writes one component, so that stores across the bus are contiguous.
template <int Order>
struct ReadComponent {
  AnyView particles;
  ReadoutSource source;
  Quantity quantity;
  RowList rows;
  std::int64_t first;
  float* triples;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::int64_t slot = look_up(source.slot_of_row, rows[first + index / 3]);
    triples[index] = component(slot, static_cast<int>(index % 3));
  }

  [[nodiscard]] GPUSIM_HD float component(std::int64_t slot, int axis) const {
    if (quantity == Quantity::position) return particles.position(slot)[axis];
    if (quantity == Quantity::remainder) return particles.remainder(slot, axis);
    if (quantity == Quantity::velocity) return source.velocity<Order>(particles, slot)[axis];
    if (quantity == Quantity::velocity_remainder) {
      return static_cast<float>(source.exact_velocity<Order>(particles, slot)[axis] -
                                source.velocity<Order>(particles, slot)[axis]);
    }
    return source.forces.force<Order>(particles, slot)[axis] +
           source.forces.far_acceleration(particles, slot).force[axis];
  }
};

struct ReadMember {
  AnyColumn column;
  const std::uint32_t* slot_of_row;
  Interval members;
  std::int64_t first;
  float* values;

  GPUSIM_HD void operator()(std::int64_t index) const {
    values[index] = as_float(column.get(look_up(slot_of_row, first + index / members.count),
                                        static_cast<int>(members.first + index % members.count)));
  }
};

template <int Order>
struct ReadPotential {
  AnyView particles;
  ReadoutSource source;
  RowList rows;
  std::int64_t first;
  float* values;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::int64_t slot = look_up(source.slot_of_row, rows[first + index]);
    values[index] =
        source.forces.potential<Order>(particles, slot, source.masses.of(particles, slot));
  }
};

GPUSIM_HD Int3 cell_at(std::int64_t index, int side) {
  const auto row = static_cast<int>(index / side);
  return {row / side, row % side, static_cast<int>(index - std::int64_t{row} * side)};
}

struct ReadCell {
  DensityField field;
  int first_plane;
  std::uint64_t* cells;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const Int3 cell = cell_at(index, field.mesh.side);
    const int x = first_plane + cell.x;
    cells[index] = field.high_word(x, cell.y, cell.z) << 32U | field.low_word(x, cell.y, cell.z);
  }
};

GPUSIM_HD std::uint64_t hash_particle(const AnyView& particles, std::int64_t slot,
                                      std::uint64_t id) {
  const Vec3 position = particles.position(slot);
  const Vec3 velocity = particles.velocity(slot);
  std::uint64_t hash = scramble(id + 1);
  GPUSIM_UNROLL
  for (int axis = 0; axis < 3; ++axis) {
    // Adding zero turns -0 into +0.
    const std::uint64_t bits = as_word(position[axis] + 0.0F);
    hash = scramble(hash + (bits << 32U | as_word(velocity[axis] + 0.0F)));
    if (particles.is_extended())
      hash = scramble(hash + as_word(particles.remainder(slot, axis) + 0.0F));
  }
  return hash;
}

struct HashSlot {
  AnyView particles;
  GlobalIndices global_indices;
  std::uint64_t first_id;

  GPUSIM_HD std::uint64_t operator()(std::int64_t slot) const {
    return hash_particle(particles, slot, first_id + global_indices[particles.row(slot)]);
  }
};

struct HashRow {
  AnyView particles;
  const std::uint32_t* slot_of_row;
  std::int64_t first;
  const std::uint64_t* ids;

  GPUSIM_HD std::uint64_t operator()(std::int64_t i) const {
    return hash_particle(particles, look_up(slot_of_row, first + i), ids[i]);
  }
};

struct MatchGlobalIndex {
  GlobalIndices global_indices;
  const std::uint64_t* wanted;
  std::uint32_t count;
  Row* rows;

  GPUSIM_HD void operator()(std::int64_t row) const {
    const std::uint32_t place = first_at_least(wanted, 0, count, global_indices[row]);
    if (place < count && wanted[place] == global_indices[row]) rows[place] = static_cast<Row>(row);
  }
};

struct IsNotFinite {
  AnyView particles;

  GPUSIM_HD bool operator()(std::int64_t slot) const {
    const Vec3 v = particles.velocity(slot);
    const Vec3 x = particles.position(slot);
    return !std::isfinite(v.x + v.y + v.z + x.x + x.y + x.z);
  }
};

struct FixedMassOf {
  FieldView masses;

  GPUSIM_HD std::uint64_t operator()(std::int64_t slot) const {
    return static_cast<std::uint64_t>(masses.get(slot));
  }
};

}  // namespace

const std::uint32_t* index_rows(Workspace& work) {
  if (work.spare.size() == 0) return nullptr;
  for_each(work.device, work.problem.count,
           IndexRow{work.particles.view()[Field::row], work.spare.data()});
  return work.spare.data();
}

std::vector<std::uint64_t> read_global_indices(const ParticleStore& particles,
                                               const Interval& rows) {
  if (const std::uint64_t* table = particles.global_indices().of_row) {
    return download(particles.device(), table + rows.first, rows.count);
  }
  std::vector<std::uint64_t> global_indices(rows.count);
  std::iota(global_indices.begin(), global_indices.end(), rows.first);
  return global_indices;
}

std::vector<Row> find_rows(const ParticleStore& particles,
                           std::vector<std::uint64_t>& global_indices) {
  if (particles.global_indices().of_row == nullptr)
    return {global_indices.begin(), global_indices.end()};
  constexpr Row kAbsent = ~Row{0};
  Device& device = particles.device();
  const Buffer<std::uint64_t> wanted(device, global_indices);
  const Buffer<Row> found(device, std::vector(global_indices.size(), kAbsent));
  for_each(device, particles.count(),
           MatchGlobalIndex{particles.global_indices(), wanted.data(),
                            static_cast<std::uint32_t>(global_indices.size()), found.data()});
  std::vector<Row> rows = download(device, found.data(), found.size());
  std::size_t kept = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i] != kAbsent) global_indices[kept++] = global_indices[i];
  }
  global_indices.resize(kept);
  std::erase(rows, kAbsent);
  return rows;
}

void read_vectors(const ReadoutSource& source, Quantity quantity, RowList rows, std::int64_t first,
                  std::int64_t count, float* triples) {
  with_order(source.forces.order, [&](auto order) {
    for_each(
        source.particles->device(), 3 * count,
        ReadComponent<order()>{source.particles->view(), source, quantity, rows, first, triples});
  });
}

void read_potentials(const ReadoutSource& source, RowList rows, std::int64_t first,
                     std::int64_t count, float* values) {
  with_order(source.forces.order, [&](auto order) {
    for_each(source.particles->device(), count,
             ReadPotential<order()>{source.particles->view(), source, rows, first, values});
  });
}

void read_column(const ReadoutSource& source, const ColumnSpec& column, const Interval& members,
                 std::int64_t first, std::int64_t count, float* values) {
  for_each(source.particles->device(), members.count * count,
           ReadMember{source.particles->find(column), source.slot_of_row, members, first, values});
}

void read_density(Device& device, const DensityField& field, int first_plane, int planes,
                  std::uint64_t* cells) {
  const std::int64_t side = field.mesh.side;
  for_each(device, planes * side * side, ReadCell{field, first_plane, cells});
}

std::uint64_t hash_rows(const ParticleStore& particles, const std::uint32_t* slot_of_row,
                        std::int64_t first, std::int64_t count, const std::uint64_t* ids) {
  return sum_each(particles.device(), count, HashRow{particles.view(), slot_of_row, first, ids});
}

std::uint64_t hash_particles(const ParticleStore& particles, std::uint64_t first_id) {
  return sum_each(particles.device(), particles.count(),
                  HashSlot{particles.view(), particles.global_indices(), first_id});
}

std::uint64_t count_non_finite(const FoldScratch& fold_scratch, const ParticleStore& particles) {
  return fold_scratch.ranks.sum(sum_each(fold_scratch.device, particles.count(),
                                         IsNotFinite{particles.view()}, fold_scratch.words.data()));
}

std::uint64_t sum_fixed_mass(const ParticleStore& particles, MassSource masses) {
  if (masses.common > 0) return static_cast<std::uint64_t>(masses.common) * particles.count();
  return sum_each(particles.device(), particles.count(),
                  FixedMassOf{particles.view()[Field::mass]});
}

}  // namespace gpusim
