#include "sim/trees/tree_sizes.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sim/engine/limits.hpp"
#include "sim/lightcone/cone_plan.hpp"
#include "sim/trees/tree_record.hpp"

namespace gpusim {

std::int64_t most_branches(const Plan& plan) {
  // A box today has a subhalo of 20 members for every 300 to 400 particles. The smallest groups are
  // also made by chance.
  const std::int64_t members = plan.config.output.min_members;
  return plan.problem.count / (members * std::min<std::int64_t>(2 * members, 10));
}

std::int64_t most_nodes(const Plan& plan) {
  constexpr int kNodesOfBranch = 40;
  return kNodesOfBranch * most_branches(plan);
}

std::string describe_trees(const Plan& plan) {
  if (!plan.config.output.merger_trees) return {};
  constexpr std::uint64_t kBytesOfTreeRow = 124, kBytesOfConeRow = 112;
  const auto nodes = static_cast<std::uint64_t>(most_nodes(plan));
  std::string text =
      fmt::format("trees.hdf5: up to about {} rows, {}; and {} while the run lasts\n", nodes,
                  format_bytes(nodes * kBytesOfTreeRow), format_bytes(nodes * sizeof(TreeEntry)));
  if (plan.config.lightcone && plan.config.lightcone->halos) {
    const auto rows =
        static_cast<std::uint64_t>(boxes_in_cone(plan) * static_cast<double>(most_branches(plan)));
    text += fmt::format("halos in lightcone.hdf5: up to about {} rows, {}\n", rows,
                        format_bytes(rows * kBytesOfConeRow));
  }
  return text;
}

}  // namespace gpusim
