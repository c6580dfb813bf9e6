#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "kernels/stages/registry.hpp"
#include "kernels/stages/tiled_batch.hpp"

namespace gpusim {
namespace {

/// Adds to the mesh with plain stores, under a lock for each plane.
class LockedMesh {
 public:
  LockedMesh(const DensityField& field, std::vector<std::mutex>& locks)
      : field_(field), locks_(&locks) {}

  [[nodiscard]] const MeshGeometry& geometry() const { return field_.mesh; }

  /// Leaves the window zeroed.
  template <int Order, class Cell>
  void add_window(const DepositWindow<Order, kCpuPitch>& window, Cell* cells) const {
    const Int3 size = window.size();
    const int before_edge = std::min(size.z, field_.mesh.side - window.node(0, 0, 0).z);
    for (int i = 0; i < size.x; ++i) {
      const std::scoped_lock lock((*locks_)[field_.mesh.plane(window.node(i, 0, 0).x)]);
      for (int j = 0; j < size.y; ++j) {
        Cell* row = cells + window.offset(i, j, 0);
        add_run(window.node(i, j, 0), row, before_edge);
        add_run(window.node(i, j, before_edge), row + before_edge, size.z - before_edge);
      }
    }
  }

  template <int Order, class Position>
  void add_particle(const Position& position, float mass) const {
    const Cloud<Order> cloud(position, field_.mesh);
    const WrappedNodes<Order> nodes(cloud.first(), 0, field_.mesh);
    std::uint64_t shares[Order][Order][Order] = {};
    const auto keep = [&](int i, int j, int k, std::uint64_t share) { shares[i][j][k] = share; };
    mass < kLightMass ? share_light_mass(cloud, mass, Dither(in_floats(position)), keep)
                      : share_mass(cloud, double{mass}, keep);
    for (int i = 0; i < Order; ++i) {
      const std::scoped_lock lock((*locks_)[field_.mesh.plane(nodes.x[i])]);
      for (int j = 0; j < Order; ++j) {
        for (int k = 0; k < Order; ++k) {
          add_run({nodes.x[i], nodes.y[j], nodes.z[k]}, &shares[i][j][k], 1);
        }
      }
    }
  }

 private:
  void add_run(const Int3& node, Word* fixed_mass, int count) const {
    Word* words = field_.words + field_.mesh.index(node.x, node.y, node.z);
    GPUSIM_INDEPENDENT
    for (int k = 0; k < count; ++k) words[k] += std::exchange(fixed_mass[k], 0);
  }

  void add_run(const Int3& node, std::uint64_t* fixed_mass, int count) const {
    Word* words = field_.words + field_.mesh.index(node.x, node.y, node.z);
    for (int k = 0; k < count; ++k) {
      const std::uint64_t sum = words[k] + std::exchange(fixed_mass[k], 0);
      words[k] = static_cast<Word>(sum);
      if (sum >> 32U != 0 && field_.records_carries()) {
        field_.carries.add(node.x, node.y, node.z + k, sum >> 32U);
      }
    }
  }

  DensityField field_;
  std::vector<std::mutex>* locks_;
};

/// Returns false if the window lacks a node of its cloud.
template <int Order, class Position, class Cell>
GPUSIM_HD_OUTLINE bool add_light_particle(Position position, float mass, MeshGeometry geometry,
                                          DepositWindow<Order, kCpuPitch> window, Cell* cells) {
  const Cloud<Order> cloud(position, geometry);
  const int first = window.locate(cloud.first());
  if (first < 0) return false;
  share_light_mass(cloud, mass, Dither(in_floats(position)), [&](int i, int j, int k, Word share) {
    cells[first + window.offset(i, j, k)] += share;
  });
  return true;
}

/// Adds a batch to the window, or where that cannot take a particle, to the mesh. Returns how many
/// went to the mesh.
template <int Order, class Position, class Cell>
int deposit_batch(const Batch<Position>& batch, int count,
                  const DepositWindow<Order, kCpuPitch> window, Cell* cells,
                  const LockedMesh& mesh) {
  const MeshGeometry geometry = mesh.geometry();
  int first[kBatchSize];
  Word shares[Order][Order][Order][kBatchSize];
  for (int p = 0; p < count; ++p) {
    const Cloud<Order> cloud(batch.position(p), geometry);
    first[p] = window.locate(cloud.first()) | (is_ordinary_mass(batch.mass[p]) ? 0 : -1);
    share_mass(cloud, batch.mass[p],
               [&](int i, int j, int k, Word share) { shares[i][j][k][p] = share; });
  }

  int strays = 0;
  for (int p = 0; p < count; ++p) {
    if (first[p] < 0) [[unlikely]] {
      if (batch.mass[p] < kLightMass &&
          add_light_particle<Order>(batch.position(p), batch.mass[p], geometry, window, cells))
        continue;
      mesh.add_particle<Order>(batch.position(p), batch.mass[p]);
      ++strays;
      continue;
    }
    // A cell at a time: a vector load that overlaps the last particle's store would stall.
    volatile Cell* corner = cells + first[p];
    repeat<Order * Order>([&](int row) {
      const int i = row / Order;
      const int j = row % Order;
      repeat<Order>([&](int k) {
        volatile Cell& cell = corner[window.offset(i, j, k)];
        cell = cell + shares[i][j][k][p];
      });
    });
  }
  return strays;
}

class TiledDeposit final : public DepositStage {
 public:
  explicit TiledDeposit(const StageContext& context)
      : windows_(context.device), locks_(context.problem.mesh.planes) {}

  void run(Workspace& work, const DensityField& field) override {
    work.patches.update_boxes(work.particles);
    with_codec_and_order(work.problem, [&]<class PositionCodec, int Order>() {
      field.records_carries() ? deposit<PositionCodec, Order, std::uint64_t>(work, field)
                              : deposit<PositionCodec, Order, Word>(work, field);
    });
    work.patches.publish_cost();
  }

 private:
  template <class PositionCodec, int Order, class Cell>
  void deposit(Workspace& work, const DensityField& field) {
    const Problem& problem = work.problem;
    const ParticlePointers pointers = work.particles.pointers();
    const auto load =
        batch_loader<PositionCodec>(work.particles.mapping(), problem.has_mass_array());
    const LockedMesh mesh(field, locks_);
    for_each_patch(work.patches, [&](const Patch& patch) {
      const DepositWindow<Order, kCpuPitch> window(patch.box, problem.mesh, kCpuWindowWords, 1);
      Cell* cells = reinterpret_cast<Cell*>(windows_.mine());
      Batch<typename PositionCodec::Position> batch;
      std::fill_n(batch.mass, kBatchSize, problem.masses.common);
      std::uint64_t strays = 0;
      for_each_batch(patch, [&](std::int64_t first, int count) {
        load(pointers, first, count, batch);
        strays += deposit_batch<Order>(batch, count, window, cells, mesh);
      });
      mesh.add_window<Order>(window, cells);
      atomic_add(*work.patches.cost_counter(), window.words() + kStrayCost * strays);
    });
  }

  ThreadWindows<std::uint64_t> windows_;
  std::vector<std::mutex> locks_;
};

const Registration tiled_cpu_registration(
    {.stage = DepositStage::kKey,
     .name = "tiled",
     .description = "neighbours are summed in a tile in the cache, which is added to the mesh",
     .devices = Devices::cpu,
     .default_on = Devices::cpu,
     .extra_bytes = ThreadWindows<std::uint64_t>::bytes,
     .make = make_stage<TiledDeposit>});

}  // namespace
}  // namespace gpusim
