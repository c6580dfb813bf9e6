#include <algorithm>

#include "kernels/gravity/source_tile.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

constexpr int kTargetsAtOnce = 128;

template <bool kPotential>
void sum_pairs(const Bodies& bodies) {
  const Softening& softening = bodies.problem().softening;
  const bool is_plain = softening.is_plummer && !softening.is_mixed() && !kPotential;
  const Body* rows = bodies.data();
#pragma omp parallel for schedule(dynamic) if (bodies.count() > kTargetsAtOnce)
  for (std::int64_t first = 0; first < bodies.count(); first += kTargetsAtOnce) {
    const auto targets = std::min<std::int64_t>(kTargetsAtOnce, bodies.count() - first);
    Pull totals[kTargetsAtOnce] = {};
    SourceTile tile;
    for (Row block = 0; block < bodies.count(); block += kSourceBlock) {
      tile.clear();
      for (Row row = block; row < bodies.count() && !tile.is_full(); ++row) {
        tile.add(rows[row], softening.reach(row), row);
      }
      tile.pad();
      for (int i = 0; i < targets; ++i) {
        const auto row = static_cast<Row>(first + i);
        const Vec3& target = rows[row].position;
        const float reach = softening.reach(row);
        totals[i] =
            totals[i] + (is_plain ? tile.point_pull<Range::whole, false>(target, reach * reach)
                                  : tile.softened_pull<Range::whole, kPotential>(target, reach, row,
                                                                                 softening));
      }
    }
    for (int i = 0; i < targets; ++i) store_pull<kPotential>(bodies.pulls()[first + i], totals[i]);
  }
}

class CachedSources final : public SourcesStage {
 public:
  void run(const Bodies& bodies, Wanted wanted) override {
    wanted == Wanted::potentials ? sum_pairs<true>(bodies) : sum_pairs<false>(bodies);
  }
};

const Registration registration({.stage = SourcesStage::kKey,
                                 .name = "shared",
                                 .description = "a tile of sources in the core's cache",
                                 .devices = Devices::cpu,
                                 .default_on = Devices::cpu,
                                 .make = make_stage<CachedSources>});

}  // namespace
}  // namespace gpusim
