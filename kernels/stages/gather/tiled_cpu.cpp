#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "kernels/stages/gather/push_particle.cuh"
#include "kernels/stages/registry.hpp"
#include "kernels/stages/tiled_batch.hpp"

namespace gpusim {
namespace {

/// The nodes along z of all the sheets of a cloud at once.
template <int Order>
Quad load_sheets(const float* first) {
  if constexpr (Order == 2) {
    using Pairs = double __attribute__((vector_size(16)));
    double pair = 0;
    std::memcpy(&pair, first, sizeof pair);
    return {std::bit_cast<Quad::Lanes>(Pairs{pair, 0})};
  } else {
    return Quad::load(first);
  }
}

template <int Order>
void copy_window(const GatherWindow<Order, kCpuPitch>& window, const LinearPotential& potential,
                 float* cells) {
  const Int3 size = window.size();
  const int before_edge = std::min(size.z, potential.mesh.side - window.node(0, 0, 0).z);
  const auto copy_run = [&](int i, int j, int k, int count) {
    const Int3 node = window.node(i, j, k);
    const float* from = potential.words + potential.mesh.index(node.x, node.y, node.z);
    float* to = cells + window.offset(i, j, k);
    // The rows of both the mesh and the window are padded for the last vector to run over.
    for (int word = 0; word < count; word += 4) std::memcpy(to + word, from + word, sizeof(Quad));
  };
  for (int i = 0; i < size.x; ++i) {
    for (int j = 0; j < size.y; ++j) {
      copy_run(i, j, 0, before_edge);
      if (before_edge < size.z) copy_run(i, j, before_edge, size.z - before_edge);
    }
  }
}

/// The weights of a batch's clouds, which are set in vectors and used one at a time.
template <int Order>
class BatchWeights {
 public:
  void set(int p, const Cloud<Order>& cloud) {
    repeat<Order * Order>([&](int node) {
      in_sheet_[node][p] = cloud.x.weight[node / Order] * cloud.y.weight[node % Order];
    });
    repeat<Order>([&](int k) { of_sheet_[k][p] = cloud.z.weight[k]; });
  }

  /// node(i, j, k) is the address of the potential there.
  template <class Node>
  [[nodiscard]] Quad force(int p, const Node& node) const {
    const Triple<Quad> sheets = sheet_force<Order, Loops::unrolled>(
        [&](int i, int j) { return in_sheet_[i * Order + j][p]; },
        [&](int i, int j, int k) { return load_sheets<Order>(node(i, j, k)); }, 0);
    Quad sum{};
    repeat<Order>([&](int k) {
      const Quad::Lanes force{sheets.x[k], sheets.y[k], sheets.z[k], sheets.z[k]};
      sum = multiply_add(of_sheet_[k][p], Quad{force}, sum);
    });
    return sum;
  }

 private:
  float in_sheet_[Order * Order][kBatchSize];
  float of_sheet_[Order][kBatchSize];
};

/// Leaves each force in the first three lanes of forces[p], and lists the strays outside `box`.
template <int Order, class Position>
void gather_batch(const Batch<Position>& batch, int count,
                  const GatherWindow<Order, kCpuPitch> window, const float* cells,
                  const LinearPotential& potential, Quad* forces, const CellBox& box,
                  std::vector<int>& newcomers) {
  const MeshGeometry mesh = potential.mesh;
  int first[kBatchSize];
  BatchWeights<Order> weights;
  for (int p = 0; p < count; ++p) {
    const Cloud<Order> cloud(batch.position(p), mesh);
    first[p] = window.locate(cloud.first());
    weights.set(p, cloud);
  }

  for (int p = 0; p < count; ++p) {
    if (first[p] < 0) [[unlikely]] {
      const Vec3 force = force_from_whole_mesh<Order>(batch.position(p), potential);
      forces[p] = {Quad::Lanes{force.x, force.y, force.z}};
      if (!box.holds(Cloud<Order>(batch.position(p), mesh).first(), mesh)) newcomers.push_back(p);
      continue;
    }
    const float* corner = cells + first[p];
    forces[p] =
        weights.force(p, [&](int i, int j, int k) { return corner + window.offset(i, j, k); });
  }
}

/// Leaves the new positions in `moved`.
template <class Particles>
void push_batch(const ParticlePointers& pointers, std::int64_t first, int count,
                const float* forces, const KickDrift update, const MeshGeometry mesh,
                BatchPositions<Vec3>& moved) {
  const Particles particles(pointers);
  GPUSIM_INDEPENDENT
  for (int p = 0; p < count; ++p) {
    auto particle = particles.load(first + p);
    update.apply(particle, {forces[4 * p], forces[4 * p + 1], forces[4 * p + 2]}, mesh);
    particles.store_motion(first + p, particle);
    moved.set(p, in_floats(particle.position));
  }
}

void add_batch(BoxFinder& finder, const BatchPositions<Vec3>& batch, int count,
               const MeshGeometry mesh) {
  // In integers, whose least and greatest the compiler can find in vectors.
  const float per_length = 0x1p30F / mesh.box;
  const float* coordinates[] = {batch.x, batch.y, batch.z};
  float lows[3];
  float highs[3];
  repeat<3>([&](int axis) {
    int low = 0;
    int high = 0;
    for (int p = 0; p < count; ++p) {
      const auto offset =
          static_cast<int>(per_length * finder.offset(axis, coordinates[axis][p], mesh));
      low = std::min(low, offset);
      high = std::max(high, offset);
    }
    lows[axis] = static_cast<float>(low) / per_length;
    highs[axis] = static_cast<float>(high) / per_length;
  });
  finder.add_offset({lows[0], lows[1], lows[2]});
  finder.add_offset({highs[0], highs[1], highs[2]});
}

class TiledGather final : public GatherStage {
 public:
  explicit TiledGather(const StageContext& context) : windows_(context.device) {}

  void run(Workspace& work, const KickDrift& update) override {
    work.patches.update_boxes(work.particles);
    with_codec_and_order(work.problem, [&]<class PositionCodec, int Order>() {
      push<PositionCodec, Order>(work, update);
    });
  }

 private:
  template <class PositionCodec, int Order>
  void push(Workspace& work, const KickDrift& update) {
    const LinearPotential potential = work.potential();
    const MeshGeometry& mesh = potential.mesh;
    const ParticlePointers pointers = work.particles.pointers();
    const auto load = batch_loader<PositionCodec>(work.particles.mapping(), false);
    void (*store)(const ParticlePointers&, std::int64_t, int, const float*, KickDrift, MeshGeometry,
                  BatchPositions<Vec3>&) = nullptr;
    with_layout(work.particles.mapping(),
                [&]<Layout L>(L) { store = push_batch<View<L, PositionCodec>>; });
    for_each_patch(work.patches, [&](Patch& patch) {
      const GatherWindow<Order, kCpuPitch> window(patch.box, mesh, kCpuWindowWords, 2);
      float* cells = windows_.mine();
      copy_window<Order>(window, potential, cells);
      BoxFinder finder(patch.box.centre(mesh));
      Batch<typename PositionCodec::Position> batch;
      BatchPositions<Vec3>& moved = batch;
      std::vector<int> newcomers;
      Quad forces[kBatchSize];
      for_each_batch(patch, [&](std::int64_t first, int count) {
        load(pointers, first, count, batch);
        gather_batch<Order>(batch, count, window, cells, potential, forces, patch.box, newcomers);
        store(pointers, first, count, reinterpret_cast<const float*>(forces), update, mesh, moved);
        for (const int p : newcomers) moved.set(p, patch.box.centre(mesh));
        newcomers.clear();
        add_batch(finder, moved, count, mesh);
      });
      patch.box = finder.box<Order>(mesh);
    });
  }

  ThreadWindows<float> windows_;
};

const Registration tiled_cpu_registration(
    {.stage = GatherStage::kKey,
     .name = "tiled",
     .description = "neighbours read the potential from a tile of it in the cache",
     .devices = Devices::cpu,
     .default_on = Devices::cpu,
     .extra_bytes = ThreadWindows<float>::bytes,
     .make = make_stage<TiledGather>});

}  // namespace
}  // namespace gpusim
