#include <algorithm>

#include "kernels/stages/registry.hpp"
#include "kernels/stages/tiled_batch.hpp"

namespace gpusim {
namespace {

/// A force in one vector register.
using ForceLanes = float __attribute__((vector_size(16)));

GPUSIM_HD ForceLanes multiply_add(float factor, ForceLanes a, ForceLanes b) {
#ifdef __FMA__
  return __builtin_ia32_vfmaddps(ForceLanes{factor, factor, factor, factor}, a, b);
#else
  return ForceLanes{fmaf(factor, a[0], b[0]), fmaf(factor, a[1], b[1]), fmaf(factor, a[2], b[2])};
#endif
}

/// The window holds the force at its nodes, so that neighbours share the differences.
template <int Order>
void fill_window(const DepositWindow<Order>& window, const LinearPotential& potential,
                 ForceLanes* forces) {
  const MeshGeometry mesh = potential.mesh;
  const Int3 size = window.size();
  for (int i = 0; i < size.x; ++i) {
    for (int j = 0; j < size.y; ++j) {
      const Int3 first = window.node(i, j, 0);
      const auto row = [&](int di, int dj) {
        return potential.words + mesh.index(mesh.wrap(first.x + di), mesh.wrap(first.y + dj), 0);
      };
      const float* rows[3][3] = {
          {nullptr, row(-1, 0), nullptr}, {row(0, -1), row(0, 0), row(0, 1)}, {nullptr, row(1, 0)}};
      ForceLanes* target = forces + window.offset(i, j, 0);
      const auto fill_row = [&](auto wrap) {
        auto* lanes = reinterpret_cast<float*>(target);
        GPUSIM_INDEPENDENT
        for (int k = 0; k < size.z; ++k) {
          const Vec3 force = node_force(
              [&](int di, int dj, int z) { return rows[di + 1][dj + 1][wrap(z)]; }, 0, 0, first.z + k);
          lanes[4 * k] = force.x;
          lanes[4 * k + 1] = force.y;
          lanes[4 * k + 2] = force.z;
          lanes[4 * k + 3] = 0;
        }
      };
      if (first.z > 0 && first.z + size.z < mesh.side) {
        fill_row([](int z) { return z; });
      } else {
        fill_row([&](int z) { return mesh.wrap(z); });
      }
    }
  }
}

template <int Order>
void gather_batch(const Batch& batch, int count, const DepositWindow<Order> window,
                  const ForceLanes* nodes, const LinearPotential& potential, ForceLanes* forces) {
  const MeshGeometry mesh = potential.mesh;
  int first[kBatchSize];
  float weights[Order][Order][Order][kBatchSize];
  for (int p = 0; p < count; ++p) {
    const Cloud<Order> cloud(batch.position(p), mesh);
    first[p] = window.locate(cloud.first());
    weigh_nodes(cloud, [&](int i, int j, int k, float weight) { weights[i][j][k][p] = weight; });
  }

  for (int p = 0; p < count; ++p) {
    if (first[p] < 0) [[unlikely]] {
      const Vec3 force = mesh_force<Order>(batch.position(p), mesh, potential);
      forces[p] = ForceLanes{force.x, force.y, force.z};
      continue;
    }
    const ForceLanes* corner = nodes + first[p];
    ForceLanes sum{};
    for_each_node<Order>([&](int i, int j, int k) {
      sum = multiply_add(weights[i][j][k][p], corner[window.offset(i, j, k)], sum);
    });
    forces[p] = sum;
  }
}

template <Layout L>
void push_batch(const ColumnPointers& pointers, std::int64_t first, int count, const float* lanes,
                const KickDrift update, const MeshGeometry mesh) {
  const View<L> particles(pointers);
  GPUSIM_INDEPENDENT
  for (int p = 0; p < count; ++p) {
    Particle particle = particles.load(first + p);
    update.apply(particle, {lanes[4 * p], lanes[4 * p + 1], lanes[4 * p + 2]}, mesh);
    particles.store_motion(first + p, particle);
  }
}

class TiledGather final : public GatherStage {
 public:
  explicit TiledGather(const StageContext& context)
      : capacity_(cpu_window_words(context.problem.mesh)),
        windows_(context.device, 4 * capacity_ * cpu_threads()),
        load_(batch_loader(context.mapping, false)) {
    with_layout(context.mapping, [&]<Layout L>(L) { push_ = push_batch<L>; });
  }

  static std::uint64_t extra_bytes(const Problem& problem) {
    return cpu_window_words(problem.mesh) * cpu_threads() * sizeof(ForceLanes);
  }

  void run(Workspace& work, const KickDrift& update) override {
    with_order(work.problem.order, [&](auto order) { push<order()>(work, update); });
  }

 private:
  template <int Order>
  void push(Workspace& work, const KickDrift& update) {
    const LinearPotential potential = work.potential();
    const MeshGeometry& mesh = potential.mesh;
    const ColumnPointers pointers = work.particles.pointers();
    for_each_patch(work.patches, [&](const Patch& patch, int thread) {
      const DepositWindow<Order> window(measure_box<Order>(patch, pointers, load_, mesh), mesh,
                                        kCpuWindowWords, 1);
      ForceLanes* nodes = reinterpret_cast<ForceLanes*>(windows_.data()) + thread * capacity_;
      fill_window<Order>(window, potential, nodes);
      Batch batch;
      ForceLanes forces[kBatchSize];
      for_each_batch(patch, [&](std::int64_t first, int count) {
        load_(pointers, first, count, batch);
        gather_batch<Order>(batch, count, window, nodes, potential, forces);
        push_(pointers, first, count, reinterpret_cast<const float*>(forces), update, mesh);
      });
    });
  }

  std::int64_t capacity_;
  Buffer<float> windows_;
  BatchLoader load_;
  void (*push_)(const ColumnPointers&, std::int64_t, int, const float*, KickDrift,
                MeshGeometry) = nullptr;
};

const Registration registration(
    {.stage = GatherStage::kKey,
     .name = "tiled",
     .description = "neighbours read the force from a tile of it in the cache",
     .devices = Devices::cpu,
     .default_on = Devices::cpu,
     .extra_bytes = TiledGather::extra_bytes,
     .make = make_stage<TiledGather>});

}  // namespace
}  // namespace gpusim
