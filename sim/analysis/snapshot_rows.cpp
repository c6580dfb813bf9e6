#include "sim/analysis/snapshot_rows.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/physics/shuffle.hpp"

namespace gpusim {
namespace {

/// The I/O rows that a random permutation brings to the front. A permutation has at most 2^32
/// items, so each block of that many rows has one.
std::vector<Row> draw_sample(const Plan& plan) {
  constexpr std::int64_t kBlock = std::int64_t{1} << 32U;
  const OutputConfig& output = plan.config.output;
  const Interval io_rows = plan.io_rows();
  std::vector<Row> rows;
  for (std::int64_t block = io_rows.first / kBlock; block * kBlock < io_rows.end(); ++block) {
    const std::int64_t size = std::min(kBlock, plan.labels->count - block * kBlock);
    const Shuffle shuffle(size, output.subsample_seed, block);
    const std::int64_t drawn =
        std::max<std::int64_t>(1, std::llround(output.subsample * static_cast<double>(size)));
#pragma omp parallel
    {
      std::vector<Row> found;
#pragma omp for nowait
      for (std::int64_t i = 0; i < drawn; ++i) {
        const std::int64_t row = block * kBlock + shuffle(static_cast<Row>(i)) - io_rows.first;
        if (row >= 0 && row < io_rows.count) found.push_back(static_cast<Row>(row));
      }
#pragma omp critical
      rows.insert(rows.end(), found.begin(), found.end());
    }
  }
  std::sort(rows.begin(), rows.end());
  return rows;
}

/// `count_before` gives how many of the file's particles come before an I/O row.
template <class CountBefore>
std::vector<TypeRange> types_in_file(const Plan& plan, CountBefore count_before) {
  const Interval io_rows = plan.io_rows();
  std::vector<TypeRange> types;
  std::int64_t end = 0;
  std::int64_t before = 0;
  for (const TypeRange& range : plan.labels->types) {
    end += range.count;
    const std::int64_t upto =
        count_before(std::clamp<std::int64_t>(end - io_rows.first, 0, io_rows.count));
    if (upto > before) types.push_back({range.type, upto - before});
    before = upto;
  }
  return types;
}

ParticleLabels io_labels(const Plan& plan) {
  const Interval io_rows = plan.io_rows();
  ParticleLabels labels = *plan.labels;
  labels.count = io_rows.count;
  labels.types = types_in_file(plan, [](std::int64_t row) { return row; });
  labels.first_id += io_rows.first;
  labels.first_held = 0;
  return labels;
}

ParticleLabels sample_labels(const Plan& plan, const std::vector<Row>& rows) {
  const ParticleLabels& all = *plan.labels;
  const std::int64_t first = plan.io_rows().first;
  ParticleLabels sample;
  sample.count = std::ssize(rows);
  sample.types = types_in_file(plan, [&](std::int64_t row) {
    return std::lower_bound(rows.begin(), rows.end(), row) - rows.begin();
  });
  sample.ids.reserve(rows.size());
  for (const Row row : rows) sample.ids.push_back(all.id(first + row));
  sample.common_mass = all.common_mass * static_cast<double>(all.count) /
                       static_cast<double>(plan.ranks().sum(sample.count));
  sample.total_mass = all.total_mass;
  if (all.masses.empty()) return sample;

  double chosen_mass = 0;
  for (const Row row : rows) chosen_mass += all.masses[row];
  chosen_mass = plan.ranks().sum_in_order(chosen_mass);
  const double factor = chosen_mass > 0 ? all.total_mass / chosen_mass : 0;
  sample.masses.reserve(rows.size());
  for (const Row row : rows) sample.masses.push_back(all.masses[row] * factor);
  return sample;
}

}  // namespace

SnapshotRows choose_snapshot_rows(const Plan& plan) {
  if (plan.config.output.subsample >= 1) return {{}, io_labels(plan)};
  SnapshotRows rows{draw_sample(plan), {}};
  rows.labels = sample_labels(plan, rows.chosen);
  return rows;
}

SnapshotSet describe_snapshot_set(const Plan& plan, const SnapshotInfo& info,
                                  const ParticleLabels& own) {
  const Ranks& ranks = plan.ranks();
  SnapshotSet set{.files = ranks.count,
                  .is_double = ranks.any(snapshot_is_double(info, own)),
                  .has_wide_ids = ranks.any(needs_wide_ids(own)),
                  .planes = ranks.share(info.mesh),
                  .types = {}};
  std::vector<TypeTotal> parts = ranks.join(total_by_type(own));
  std::stable_sort(parts.begin(), parts.end(),
                   [](const TypeTotal& a, const TypeTotal& b) { return a.type < b.type; });
  for (const TypeTotal& part : parts) {
    if (set.types.empty() || set.types.back().type != part.type) {
      set.types.push_back(part);
      continue;
    }
    set.types.back().count += part.count;
    if (set.types.back().common_mass != part.common_mass) set.types.back().common_mass = 0;
  }
  return set;
}

}  // namespace gpusim
