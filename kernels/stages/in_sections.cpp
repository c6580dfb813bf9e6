#include "kernels/stages/in_sections.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/particles/compact_passes.hpp"
#include "kernels/particles/lattice_sections.hpp"
#include "kernels/stages/gather/compact_tiles.hpp"

namespace gpusim {
namespace {

/// The particles whose new velocities wait in floats: enough to keep a GPU busy, at half a byte for
/// each particle of the run.
std::int64_t most_kicked(const Problem& problem) {
  return std::min(std::clamp<std::int64_t>(problem.count / 28, 1 << 18, 1 << 26), problem.count);
}

/// Whether make_encoding_gather() stands in for that gather.
bool encodes(const Variant& gather, DeviceKind kind, const Problem& problem) {
  return gather.name == "tiled" && kind == DeviceKind::gpu && problem.order == 4 &&
         !has_fine_mesh(problem);
}

/// Between stages, the store's section holds only the shape of whole tiles.
int halvings_of(const ParticleStore& particles) {
  const Int3& tile = particles.compact().section.tile;
  return static_cast<int>(std::ranges::count(std::array{tile.x, tile.y, tile.z}, kBlockSide));
}

template <class Run>
void for_each_section(Workspace& work, std::int64_t most_slots, Run run) {
  const int side = work.problem.compact.side;
  const Int3 tile = lattice_tile(halvings_of(work.particles));
  const bool are_boxes_current = work.patches.are_boxes_current();
  for (const LatticeSection& section : cut_into_sections(side, {0, side}, tile, most_slots)) {
    work.particles.compact().section = section;
    work.problem.count = section.slots();
    work.patches.select(section, are_boxes_current);
    run();
  }
  work.problem.count = work.particles.count();
  work.particles.compact().section.tile = tile;
}

template <class Interface>
std::unique_ptr<Interface> as(std::unique_ptr<Stage> stage) {
  return std::unique_ptr<Interface>(static_cast<Interface*>(stage.release()));
}

class DepositInSections final : public DepositStage {
 public:
  explicit DepositInSections(std::unique_ptr<Stage> variant)
      : variant_(as<DepositStage>(std::move(variant))) {}

  void run(Workspace& work, const DensityField& field) override {
    for_each_section(work, kLongestSection, [&] { variant_->run(work, field); });
  }

 private:
  std::unique_ptr<DepositStage> variant_;
};

class GatherInSections final : public GatherStage {
 public:
  GatherInSections(const Variant& variant, const StageContext& context)
      : variant_(encodes(variant, context.device.kind(), context.problem)
                     ? make_encoding_gather()
                     : as<GatherStage>(variant.make(context))),
        kicked_(context.device, static_cast<std::int64_t>(
                                    section_bytes(variant, context.device.kind(), context.problem) /
                                    sizeof(float))) {}

  [[nodiscard]] bool copies_potential() const override { return variant_->copies_potential(); }
  void copy_potential(Workspace& work) override { variant_->copy_potential(work); }

  void run(Workspace& work, const KickDrift& update) override {
    CompactStore& store = work.particles.compact();
    store.kicked = kicked_.data();
    for_each_section(work, kicked_.size() > 0 ? kicked_.size() / 3 : kLongestSection, [&] {
      variant_->run(work, update);
      if (kicked_.size() > 0) encode_kicked(work.particles);
    });
    store.drift = 0;
    store.add_drifts(update.drift, update.next_drift);
  }

 private:
  std::unique_ptr<GatherStage> variant_;
  Buffer<float> kicked_;  ///< Empty for a gather that encodes the particles itself.
};

/// A particle's place in memory is its site, so there is nothing to sort. Instead the tiles are
/// halved as they spread, whenever the deposit's strays cost more than smaller windows would.
class LatticeOrder final : public OrderStage {
 public:
  bool due(Workspace& work, std::int64_t /*step*/, std::int64_t /*steps_left*/) override {
    const Problem& problem = work.problem;
    const int halvings = halvings_of(work.particles);
    const std::uint64_t cost = work.patches.take_cost().value_or(0) / problem.count;
    const bool is_costly = has_fine_mesh(problem) || cost >= (halvings == 0 ? 10 : 15);
    if (is_costly && halvings < most_halvings(problem)) {
      work.particles.compact().section.tile =
          lattice_tile(has_fine_mesh(problem) ? most_halvings(problem) : halvings + 1);
      work.patches.boxes_outdated();
    }
    return false;
  }
  std::uint64_t plan(Workspace& /*work*/, Direction /*direction*/) override { return 0; }
};

}  // namespace

std::unique_ptr<Stage> make_in_sections(const Variant& variant, const StageContext& context) {
  if (variant.stage == DepositStage::kKey)
    return std::make_unique<DepositInSections>(variant.make(context));
  if (variant.stage == GatherStage::kKey)
    return std::make_unique<GatherInSections>(variant, context);
  if (variant.stage == OrderStage::kKey) return std::make_unique<LatticeOrder>();
  return variant.make(context);
}

std::uint64_t section_bytes(const Variant& gather, DeviceKind kind, const Problem& problem) {
  return problem.is_compact() && !encodes(gather, kind, problem)
             ? most_kicked(problem) * sizeof(Vec3)
             : 0;
}

}  // namespace gpusim
