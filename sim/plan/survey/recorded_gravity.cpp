// What a file says, or implies, of the gravity that its particles are meant to have.

#include <algorithm>

#include "io/input/label_reader.hpp"
#include "io/input/storage/array_reader.hpp"
#include "io/input/storage/tiles.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

bool is_massless(const ParticleBlock& block) {
  if (!block.mass) return block.common_mass == 0;
  const auto reader = open_reader(*block.mass);
  for (std::int64_t first = 0; first < block.count; first += tile_rows) {
    const auto masses = read_tile<double>(*reader, first, std::min(tile_rows, block.count - first));
    if (std::ranges::any_of(masses, [](double mass) { return mass != 0; })) return false;
  }
  return true;
}

}  // namespace

bool are_tracers(const Config& request, const ParticleFile& file) {
  if (!has_masses(file)) return !request.external.empty();
  // Snapshots give unit masses to tracers that had none.
  return file.facts.gravity.method == GravityMethod::none ||
         std::ranges::all_of(file.blocks, is_massless);
}

std::vector<double> recorded_softening(const Config& request, const ParticleFile& file) {
  const GravityConfig& gravity = file.facts.gravity;
  const auto is_softened = [&](const TypeRange& range) {
    return (gravity.softening.size() == 1 || std::ssize(gravity.softening) > range.type) &&
           gravity.softening_of(range.type) > 0;
  };
  const bool has_other_unit =
      request.units.length_cm && file.facts.units &&
      !nearly_equal(*request.units.length_cm, file.facts.units->length_cm, header_tolerance);
  if (has_other_unit || !std::ranges::all_of(file.types, is_softened)) return {};
  return gravity.softening;
}

}  // namespace gpusim
