#include <algorithm>

#include "kernels/backend/fft3d.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/maps/mode_rows.hpp"

namespace gpusim {
namespace {

/// Four words at a time.
struct ToContrast {
  DensityField field;
  double inverse_mean;

  struct alignas(16) Quad {
    Word words[4];
  };

  GPUSIM_HD void operator()(std::int64_t index) const {
    const MeshGeometry& mesh = field.mesh;
    const auto row = static_cast<int>(index / (mesh.pitch / 4));
    const auto z = static_cast<int>(4 * index - std::int64_t{row} * mesh.pitch);
    const int x = mesh.first_plane + row / mesh.side;
    const int y = row % mesh.side;
    Quad quad = reinterpret_cast<Quad*>(field.words)[index];
    GPUSIM_UNROLL
    for (int i = 0; i < 4; ++i) {
      const std::uint64_t fixed_mass = field.high_word(x, y, z + i) << 32U | quad.words[i];
      quad.words[i] =
          as_word(static_cast<float>(static_cast<double>(fixed_mass) * inverse_mean - 1));
    }
    reinterpret_cast<Quad*>(field.words)[index] = quad;
  }
};

template <int Order>
struct MoveAlongZ {
  AnyView particles;
  ShiftedParticles shifted;
  MeshGeometry mesh;
  std::int64_t first;
  Word* moved;

  GPUSIM_HD void operator()(std::int64_t i) const {
    const float speed = shifted.source.velocity<Order>(particles, first + i).z;
    const float z = particles[Field::z].get(first + i);
    moved[i] = as_word(mesh.wrap_coordinate(fmaf(shifted.along_z, speed, z)));
  }
};

struct ReachesSlab {
  static constexpr int kMargin = 3;  ///< Cells. A cloud, and its rounding, reach no farther.

  FieldView x;
  std::int64_t first;
  MeshGeometry slab;

  GPUSIM_HD std::uint64_t operator()(std::int64_t i) const {
    const int plane = slab.wrap(slab.cell(x.get(first + i)) + kMargin - slab.first_plane);
    return plane < slab.planes + 2 * kMargin ? 1 : 0;
  }
};

struct KeepMode {
  MeshGeometry slab;
  MeshGeometry rows;  ///< Its planes are the slab's rows.
  const FourierMode* from;
  FourierMode* to;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto run = static_cast<int>(index / (slab.pitch / 2));
    const auto z = static_cast<int>(index - std::int64_t{run} * (slab.pitch / 2));
    const int x = slab.first_plane + run / rows.planes;
    const int y = rows.first_plane + run % rows.planes;
    to[rows.index(y, x, 0) / 2 + z] = from[slab.index(x, y, 0) / 2 + z];
  }
};

/// The most in one of the fewest equal parts, of up to `most`, that `whole` can be cut into.
int even_part(int whole, std::int64_t most) {
  const std::int64_t parts = (whole - 1) / std::max<std::int64_t>(most, 1) + 1;
  return static_cast<int>((whole - 1) / parts + 1);
}

}  // namespace

void to_contrast(Device& device, const DensityField& field, std::uint64_t total_fixed_mass) {
  for_each(device, field.mesh.words() / 4,
           ToContrast{field, static_cast<double>(field.mesh.cells()) /
                                 static_cast<double>(total_fixed_mass)});
}

AnyView ShiftedParticles::view(const Interval& slots, const MeshGeometry& mesh,
                               Word* moved_z) const {
  const AnyView all = source.particles->view();
  AnyView part = all;
  for (const Field field : {Field::x, Field::y, Field::z, Field::mass}) {
    if (FieldView view = all[field]; view.first != nullptr) {
      view.first += word_index(slots.first, 0, view.width, view.lanes);
      part = part.with(field, view);
    }
  }
  if (along_z == 0) return part;
  with_order(source.forces.order, [&](auto order) {
    for_each(source.particles->device(), slots.count,
             MoveAlongZ<order()>{all, *this, mesh, slots.first, moved_z});
  });
  return part.with(Field::z, {moved_z});
}

std::int64_t ModeRows::batch_size(std::int64_t count, const MeshGeometry& mesh) {
  const std::int64_t wanted = std::max(count / 16, std::int64_t{16} * mesh.plane_words());
  return std::min(count, (wanted + 1023) / 1024 * 1024);
}

ModeRows::Cuts ModeRows::Cuts::within(const MeshGeometry& mesh, std::uint64_t bytes) {
  const auto planes = static_cast<std::int64_t>(bytes / (mesh.plane_words() * sizeof(float)));
  // Each pass deposits every particle, whereas a slab only reads their x.
  const int rows = even_part(mesh.side, planes * 7 / 16);
  return {rows, even_part(mesh.side, std::min<std::int64_t>(planes - 2 * std::int64_t{rows} - 1,
                                                            mesh.side / 2))};
}

ModeRows::ModeRows(Device& device, const Problem& problem, const MeshGeometry& mesh,
                   const Cuts& cuts, const Arrays& arrays, float* modes)
    : device_(&device),
      problem_(problem),
      mesh_(mesh),
      cuts_(cuts),
      arrays_(arrays),
      deposit_(device, mesh, arrays.list),
      slab_fft_(make_plane_fft(device, mesh.part({0, cuts.planes}), arrays.slab)),
      rows_fft_(make_plane_fft(device, mesh.part({0, cuts.rows}), modes)) {}

/// The field's last plane is not the slab's: it takes whatever falls outside.
void ModeRows::deposit(const ShiftedParticles& particles, const DensityField& field) const {
  const ParticleStore& store = *particles.source.particles;
  const CarryTable& carries = arrays_.carries;
  device_->clear(field.words, field.mesh.words() * sizeof(Word));
  device_->clear(carries.entries, (carries.mask + std::size_t{1}) * sizeof(CarryTable::Entry));
  const std::int64_t batch = batch_size(store.count(), mesh_);
  for (std::int64_t first = 0; first < store.count(); first += batch) {
    const std::int64_t count = std::min(batch, store.count() - first);
    // The list's own memory is idle.
    if (sum_each(*device_, count, ReachesSlab{store.view()[Field::x], first, field.mesh},
                 reinterpret_cast<std::uint64_t*>(arrays_.list.starts)) == 0)
      continue;
    const AnyView view = particles.view({first, count}, mesh_, arrays_.moved_z);
    deposit_.list_by_tile(view, count);
    deposit_.deposit(view, count, problem_.masses, particles.shift, field);
  }
}

void ModeRows::find(const ShiftedParticles& particles, int first_row, float* modes) const {
  Device& device = *device_;
  float* const slab = arrays_.slab;
  const Interval all{0, mesh_.side};
  const MeshGeometry rows = mesh_.part(all.within({first_row, cuts_.rows}));
  for (int first = 0; first < mesh_.side; first += cuts_.planes) {
    DensityField field{.mesh = mesh_.part({first, cuts_.planes + 1}),
                       .words = reinterpret_cast<Word*>(slab),
                       .carries = arrays_.carries};
    deposit(particles, field);
    field.mesh = mesh_.part(all.within({first, cuts_.planes}));
    to_contrast(device, field, problem_.total_fixed_mass);
    slab_fft_->transform_planes(slab, FftWay::forward);
    for_each(device, std::int64_t{field.mesh.planes} * rows.planes * (mesh_.pitch / 2),
             KeepMode{field.mesh, rows, reinterpret_cast<const FourierMode*>(slab),
                      reinterpret_cast<FourierMode*>(modes)});
  }
  rows_fft_->transform_rows(modes, FftWay::forward);
}

}  // namespace gpusim
