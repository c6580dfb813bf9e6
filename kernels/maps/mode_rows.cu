#include <algorithm>

#include "kernels/backend/fft3d.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/maps/mode_rows.hpp"
#include "kernels/maps/tile_deposit.hpp"
#include "kernels/particles/slot_masses.hpp"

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

/// The field's last plane is not the slab's: it takes whatever falls outside.
template <int Order>
struct DepositInSlab {
  static constexpr int kMargin = 3;  ///< Cells. A cloud, and its rounding, reach no farther.

  AnyView particles;
  ShiftedParticles shifted;
  SlotMasses masses;
  DensityField field;

  [[nodiscard]] GPUSIM_HD float load(std::int64_t slot) const { return particles.position(slot).x; }

  GPUSIM_HD void use(std::int64_t slot, float x) const {
    const MeshGeometry& mesh = field.mesh;
    if (mesh.wrap(mesh.cell(x) + kMargin - mesh.first_plane) >= mesh.planes + 2 * kMargin) return;
    Vec3 at = particles.position(slot);
    if (shifted.along_z != 0) {
      const float speed = shifted.source.velocity<Order>(particles, slot).z;
      at.z = mesh.wrap_coordinate(fmaf(shifted.along_z, speed, at.z));
    }
    const float shift = shifted.shift / mesh.cells_per_length;
    add(Vec3{at.x + shift, at.y + shift, at.z + shift}, masses(slot));
  }

  /// Carries are dealt with last, so that a GPU's atomics need not wait for one another.
  GPUSIM_HD void add(const Vec3& at, float mass) const {
    constexpr int kNodes = TileDeposit::kOrder;
    if (!is_ordinary_mass(mass)) return deposit_any_particle<kNodes>(at, mass, field);
    const Cloud<kNodes> cloud(at, field.mesh);
    const WrappedNodes<kNodes> nodes(cloud.first(), 0, field.mesh);
    Word limits[kNodes * kNodes * kNodes], before[kNodes * kNodes * kNodes];
    share_mass(cloud, mass, [&](int i, int j, int k, Word share) {
      const int node = (i * kNodes + j) * kNodes + k;
      limits[node] = ~share;
      before[node] =
          atomic_add(field.words[field.mesh.index(nodes.x[i], nodes.y[j], nodes.z[k])], share);
    });
    std::uint32_t overflowed = 0;
    GPUSIM_UNROLL
    for (int node = 0; node < kNodes * kNodes * kNodes; ++node)
      overflowed |= before[node] > limits[node] ? 1U << node : 0;
    for (int node = 0; overflowed != 0; ++node, overflowed >>= 1U) {
      if ((overflowed & 1U) == 0) continue;
      field.carries.add(field.mesh.wrap(cloud.x.first + node / (kNodes * kNodes)),
                        field.mesh.wrap(cloud.y.first + node / kNodes % kNodes),
                        field.mesh.wrap(cloud.z.first + node % kNodes), 1);
    }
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

ModeRows::Cuts ModeRows::Cuts::within(const MeshGeometry& mesh, std::uint64_t bytes) {
  const auto planes = static_cast<std::int64_t>(bytes / (mesh.plane_words() * sizeof(float)));
  // Each pass deposits every particle, whereas a slab only reads their x.
  const int rows = even_part(mesh.side, planes * 7 / 16);
  return {rows, even_part(mesh.side, std::min<std::int64_t>(planes - 2 * std::int64_t{rows} - 1,
                                                            mesh.side / 2))};
}

ModeRows::ModeRows(Device& device, const Problem& problem, const MeshGeometry& mesh,
                   const Cuts& cuts, float* slab, const CarryTable& carries, float* modes)
    : device_(&device),
      problem_(problem),
      mesh_(mesh),
      cuts_(cuts),
      slab_(slab),
      carries_(carries),
      slab_fft_(make_plane_fft(device, mesh.part({0, cuts.planes}), slab)),
      rows_fft_(make_plane_fft(device, mesh.part({0, cuts.rows}), modes)) {}

void ModeRows::find(const ShiftedParticles& particles, int first_row, float* modes) const {
  Device& device = *device_;
  const ParticleStore& store = *particles.source.particles;
  const AnyView view = store.view();
  const Interval all{0, mesh_.side};
  const MeshGeometry rows = mesh_.part(all.within({first_row, cuts_.rows}));
  for (int first = 0; first < mesh_.side; first += cuts_.planes) {
    DensityField field{.mesh = mesh_.part({first, cuts_.planes + 1}),
                       .words = reinterpret_cast<Word*>(slab_),
                       .carries = carries_};
    device.clear(slab_, field.mesh.words() * sizeof(float));
    device.clear(carries_.entries, (carries_.mask + std::size_t{1}) * sizeof(CarryTable::Entry));
    with_order(particles.source.forces.order, [&](auto order) {
      stream_each(device, store.count(),
                  DepositInSlab<order()>{view, particles, {view, problem_.masses}, field});
    });
    field.mesh = mesh_.part(all.within({first, cuts_.planes}));
    to_contrast(device, field, problem_.total_fixed_mass);
    slab_fft_->transform_planes(slab_, FftWay::forward);
    for_each(device, std::int64_t{field.mesh.planes} * rows.planes * (mesh_.pitch / 2),
             KeepMode{field.mesh, rows, reinterpret_cast<const FourierMode*>(slab_),
                      reinterpret_cast<FourierMode*>(modes)});
  }
  rows_fft_->transform_rows(modes, FftWay::forward);
}

}  // namespace gpusim
