#pragma once

#include <cstdint>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/bin_tally.cuh"
#include "kernels/backend/for_each.cuh"
#include "kernels/stages/order/sort_policy.hpp"
#include "kernels/stages/stage.hpp"

namespace gpusim {

template <class Bins>
struct CountBins {
  AnyView particles;
  MeshGeometry mesh;
  Bins bins;
  std::uint32_t* bin_of_slot;
  std::uint32_t* counts;

  [[nodiscard]] GPUSIM_HD Vec3 load(std::int64_t slot) const { return particles.position(slot); }

  GPUSIM_HD void use(std::int64_t slot, const Vec3& position) const {
    const std::uint32_t bin = bins.of(
        {mesh.folded_cell(position.x), mesh.folded_cell(position.y), mesh.folded_cell(position.z)});
    bin_of_slot[slot] = bin;
    count_one(counts, bin);
  }

  /// On the CPU. Each loop is simple enough to be vectorised.
  void operator()(std::int64_t first, std::int64_t end) const {
    const CountBins own = *this;
    const std::int64_t count = end - first;
    float along[kSlotsInRun];
    int cells[3][kSlotsInRun];
    for (int axis = 0; axis < 3; ++axis) {
      const FieldView field = particles[std::array{Field::x, Field::y, Field::z}[axis]];
      for (std::int64_t i = 0; i < count; ++i) along[i] = field.get(first + i);
#pragma omp simd
      for (std::int64_t i = 0; i < count; ++i) cells[axis][i] = own.mesh.folded_cell(along[i]);
    }
    std::uint32_t* found = bin_of_slot + first;
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i)
      found[i] = own.bins.of({cells[0][i], cells[1][i], cells[2][i]});
    BinTally tally(counts);
    for (std::int64_t i = 0; i < count; ++i) tally.add(found[i]);
    tally.flush();
  }
};

struct AssignSlots {
  const std::uint32_t* bin_of_slot;
  std::uint32_t* next_slot;
  Direction direction;
  std::uint32_t* permutation;

  [[nodiscard]] GPUSIM_HD std::uint32_t load(std::int64_t slot) const { return bin_of_slot[slot]; }

  GPUSIM_HD void use(std::int64_t slot, std::uint32_t bin) const {
    assign(slot, take_ticket(next_slot, bin));
  }

  void operator()(std::int64_t first, std::int64_t end) const {
    BinTally tally(next_slot);
    for (std::int64_t slot = first; slot < end; ++slot) tally.count(load(slot));
    tally.flush();
    for (std::int64_t slot = first; slot < end; ++slot) assign(slot, tally.ticket(load(slot)));
  }

  GPUSIM_HD void assign(std::int64_t slot, std::uint32_t destination) const {
    if (direction == Direction::destination) {
      permutation[slot] = destination;
    } else {
      permutation[destination] = static_cast<std::uint32_t>(slot);
    }
  }
};

/// A counting sort by the bin that each particle's cell is in. The order within a bin is arbitrary.
///
/// Bins is built from the mesh, and has of(cell), tiles() and per_tile(): each tile of kTileSide
/// cells is per_tile() consecutive bins.
template <class Bins>
class SortedOrder final : public OrderStage {
 public:
  explicit SortedOrder(const StageContext& context)
      : bins_(context.problem.mesh),
        starts_(context.device, bins_.tiles() * bins_.per_tile() + 1),
        scratch_(context.device, bins_.tiles() + 1),
        scan_(context.device, starts_.size()),
        policy_(static_cast<double>(kSortCost * context.problem.count)) {}

  static std::uint64_t extra_bytes(const Problem& problem) {
    const Bins bins(problem.mesh);
    return (bins.tiles() * (bins.per_tile() + 1) + 2) * sizeof(std::uint32_t);
  }

  bool due(Workspace& work, std::int64_t /*step*/, std::int64_t steps_left) override {
    return policy_.due(work.patches.take_cost(), steps_left);
  }

  std::uint64_t plan(Workspace& work, Direction direction) override {
    const std::int64_t count = work.problem.count;
    work.device.clear(starts_.data(), starts_.bytes());
    tally_each(work.device, count,
               CountBins<Bins>{work.particles.view(), work.problem.mesh, bins_, work.spare.data(),
                               starts_.data()});
    scan_(starts_.data(), starts_.size());
    work.patches.follow_tiles(starts_.data(), bins_.per_tile(), bins_.tiles(), scratch_.data(),
                              scan_);
    tally_each(work.device, count,
               AssignSlots{work.spare.data(), starts_.data(), direction, work.mesh_words.data()});
    policy_.sorted();
    return count * (sizeof(Vec3) + 3 * sizeof(Word));
  }

 private:
  Bins bins_;
  Buffer<std::uint32_t> starts_;
  Buffer<std::uint32_t> scratch_;
  Scan scan_;
  SortPolicy policy_;
};

}  // namespace gpusim
