#include "kernels/stages/in_sections.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/particles/compact_passes.hpp"
#include "kernels/particles/lattice_sections.hpp"

namespace gpusim {
namespace {

/// The particles whose new velocities wait in floats: enough to keep a GPU busy, at 0.6 bytes for
/// each particle of the run.
std::int64_t most_kicked(const Problem& problem) {
  return std::min(std::clamp<std::int64_t>(problem.count / 20, 1 << 18, 1 << 26), problem.count);
}

std::vector<LatticeSection> sections_of(const Problem& problem, std::int64_t most_slots) {
  const int side = problem.compact.side;
  return cut_into_sections(side, {0, side}, lattice_tile(problem), most_slots);
}

template <class Run>
void for_each_section(Workspace& work, const std::vector<LatticeSection>& sections, Run run) {
  const bool are_boxes_current = work.patches.are_boxes_current();
  for (const LatticeSection& section : sections) {
    work.particles.compact().section = section;
    work.problem.count = section.slots();
    work.patches.select(section, are_boxes_current);
    run();
  }
  work.problem.count = work.particles.count();
}

template <class Interface>
std::unique_ptr<Interface> as(std::unique_ptr<Stage> stage) {
  return std::unique_ptr<Interface>(static_cast<Interface*>(stage.release()));
}

class DepositInSections final : public DepositStage {
 public:
  DepositInSections(std::unique_ptr<Stage> variant, const StageContext& context)
      : variant_(as<DepositStage>(std::move(variant))),
        sections_(sections_of(context.problem, 1 << 30)) {}

  void run(Workspace& work, const DensityField& field) override {
    for_each_section(work, sections_, [&] { variant_->run(work, field); });
  }

 private:
  std::unique_ptr<DepositStage> variant_;
  std::vector<LatticeSection> sections_;
};

class GatherInSections final : public GatherStage {
 public:
  GatherInSections(std::unique_ptr<Stage> variant, const StageContext& context)
      : variant_(as<GatherStage>(std::move(variant))),
        sections_(sections_of(context.problem, most_kicked(context.problem))),
        kicked_(context.device, 3 * most_kicked(context.problem)) {}

  [[nodiscard]] bool copies_potential() const override { return variant_->copies_potential(); }
  void copy_potential(Workspace& work) override { variant_->copy_potential(work); }

  void run(Workspace& work, const KickDrift& update) override {
    CompactStore& store = work.particles.compact();
    store.kicked = kicked_.data();
    for_each_section(work, sections_, [&] {
      variant_->run(work, update);
      encode_kicked(work.particles);
    });
    store.drift = 0;
    store.add_drifts(update.drift, update.next_drift);
  }

 private:
  std::unique_ptr<GatherStage> variant_;
  std::vector<LatticeSection> sections_;
  Buffer<float> kicked_;
};

/// A particle's place in memory is its site.
class LatticeOrder final : public OrderStage {
 public:
  bool due(Workspace& /*work*/, std::int64_t /*step*/, std::int64_t /*steps_left*/) override {
    return false;
  }
  std::uint64_t plan(Workspace& /*work*/, Direction /*direction*/) override { return 0; }
};

}  // namespace

std::unique_ptr<Stage> make_in_sections(const Variant& variant, const StageContext& context) {
  if (variant.stage == DepositStage::kKey)
    return std::make_unique<DepositInSections>(variant.make(context), context);
  if (variant.stage == GatherStage::kKey)
    return std::make_unique<GatherInSections>(variant.make(context), context);
  if (variant.stage == OrderStage::kKey) return std::make_unique<LatticeOrder>();
  return variant.make(context);
}

std::uint64_t section_bytes(const Problem& problem) {
  return problem.is_compact() ? most_kicked(problem) * sizeof(Vec3) : 0;
}

}  // namespace gpusim
