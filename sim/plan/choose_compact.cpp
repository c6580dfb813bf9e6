#include "sim/plan/choose_compact.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <optional>
#include <string>

#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "sim/plan/lattice.hpp"
#include "sim/plan/note_choice.hpp"

namespace gpusim {
namespace {

/// In boxes: how far a file's sampled particles lie from their sites at most, about their mean, if
/// the coordinate along `axis` grows with that index of a row's site.
double farthest_from_sites(const InputFacts& facts, std::int64_t side, int axis, int index) {
  const std::int64_t stride = index == 0 ? side * side : index == 1 ? side : 1;
  std::vector<double> offsets;
  std::complex<double> mean;
  for (const auto& position : facts.position_sample) {
    const std::int64_t site = sampled_row(facts.labels->count, std::ssize(offsets)) / stride % side;
    offsets.push_back(position[axis] / facts.universe.box_size -
                      static_cast<double>(site) / static_cast<double>(side));
    mean += std::polar(1.0, 2 * M_PI * offsets.back());
  }
  const double middle = std::arg(mean) / (2 * M_PI);
  double farthest = 0;
  for (const double offset : offsets)
    farthest = std::max(farthest, std::abs(std::remainder(offset - middle, 1)));
  return farthest;
}

/// As CompactFormat::axes, if the rows run through a cubic lattice.
std::optional<Int3> lattice_axes(const InputFacts& facts) {
  const int side = exact_cube_root(facts.labels->count);
  if (side < 2) return std::nullopt;
  if (facts.generator)
    return facts.lattice_side == side ? std::optional(Int3{0, 1, 2}) : std::nullopt;
  double farthest[3][3];
  for (int n = 0; n < 9; ++n)
    farthest[n / 3][n % 3] = farthest_from_sites(facts, side, n / 3, n % 3);
  std::optional<Int3> best;
  double least = 0.24;
  std::array index{0, 1, 2};
  do {
    const double own =
        std::max({farthest[0][index[0]], farthest[1][index[1]], farthest[2][index[2]]});
    if (own < least) least = own, best = {index[0], index[1], index[2]};
  } while (std::ranges::next_permutation(index).found);
  return best;
}

/// What compact particles need, and the run lacks.
std::optional<std::string> unmet_need(const Config& config, const InputFacts& facts) {
  if (facts.universe.isolated) return "a periodic box.boundary";
  if (const GravityMethod method = config.gravity.method; method != GravityMethod::pm) {
    return fmt::format(R"(gravity.method = "pm", not "{}")",
                       config::name_in(config::method_names, method));
  }
  if (facts.ranks.are_several()) return "one rank, without mpirun";
  if (!config.external.empty()) return "a run without [[external]] potentials";
  if (config.zoom || !facts.labels->masses.empty()) return "equal masses";
  if (config.lightcone && config.lightcone->has_particles())
    return "lightcone.particles = false, with lightcone.nside for maps";
  if (lattice_axes(facts)) return std::nullopt;
  return config.input ? "an input.file whose rows run through a cubic lattice of at least 2^3, "
                        "line by line, "
                        "each within a quarter of the box from its site"
                      : R"(a lattice, as generate.kind = "lpt" gives)";
}

}  // namespace

void check_compact(const Config& config, const InputFacts& facts, Remarks& remarks) {
  if (config.particles.precision != PositionPrecision::compact) {
    if (config.gives("particles.bytes") && !config.is_resumed)
      remarks.note(R"(no effect without particles.precision = "compact": particles.bytes)");
    return;
  }
  if (const auto need = unmet_need(config, facts))
    refuse(R"(particles.precision: "compact" needs {}; "auto" takes any run)", *need);
  if (config.is_users_choice("particles.precision") || config.is_resumed) {
    remarks.note("particles: compact, in {} bytes each", config.particles.bytes);
  } else {
    note_choice(remarks, "particles.precision", R"("compact")",
                "12 bytes a particle fit in the memory, and nothing wider does");
  }
}

CompactFormat compact_format(const Config& config, const InputFacts& facts) {
  return {config.particles.bytes, exact_cube_root(facts.labels->count),
          lattice_axes(facts).value()};
}

}  // namespace gpusim
