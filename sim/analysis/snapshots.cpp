#include "sim/analysis/snapshots.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "io/output/atomic_file.hpp"
#include "io/output/output_folder.hpp"
#include "io/output/swift_types.hpp"
#include "kernels/physics/shuffle.hpp"
#include "sim/analysis/snapshot_errors.hpp"
#include "sim/cosmology/background.hpp"

namespace gpusim {
namespace {

/// The I/O rows that a random permutation brings to the front. A permutation has at most 2^32
/// items, so each block of that many rows has one.
std::vector<std::int64_t> draw_sample(const Plan& plan) {
  constexpr std::int64_t kBlock = std::int64_t{1} << 32U;
  const OutputConfig& output = plan.config.output;
  const Interval io_rows = plan.io_rows();
  std::vector<std::int64_t> rows;
  for (std::int64_t block = io_rows.first / kBlock; block * kBlock < io_rows.end(); ++block) {
    const std::int64_t size = std::min(kBlock, plan.labels->count - block * kBlock);
    const Shuffle shuffle(size, output.subsample_seed, block);
    const std::int64_t drawn =
        std::max<std::int64_t>(1, std::llround(output.subsample * static_cast<double>(size)));
#pragma omp parallel
    {
      std::vector<std::int64_t> found;
#pragma omp for nowait
      for (std::int64_t i = 0; i < drawn; ++i) {
        const std::int64_t row = block * kBlock + shuffle(static_cast<Row>(i)) - io_rows.first;
        if (row >= 0 && row < io_rows.count) found.push_back(row);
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
std::vector<TypeRange> types_in_file(const ParticleSystem& system, CountBefore count_before) {
  const Interval io_rows = system.io_rows();
  std::vector<TypeRange> types;
  std::int64_t end = 0;
  std::int64_t before = 0;
  for (const TypeRange& range : system.labels->types) {
    end += range.count;
    const std::int64_t upto =
        count_before(std::clamp<std::int64_t>(end - io_rows.first, 0, io_rows.count));
    if (upto > before) types.push_back({range.type, upto - before});
    before = upto;
  }
  return types;
}

ParticleLabels io_labels(const ParticleSystem& system) {
  const Interval io_rows = system.io_rows();
  ParticleLabels labels = *system.labels;
  labels.count = io_rows.count;
  labels.types = types_in_file(system, [](std::int64_t row) { return row; });
  labels.first_id += io_rows.first;
  labels.first_held = 0;
  return labels;
}

ParticleLabels sample_labels(const ParticleSystem& system, const std::vector<std::int64_t>& rows) {
  const ParticleLabels& all = *system.labels;
  const std::int64_t first = system.io_rows().first;
  ParticleLabels sample;
  sample.count = std::ssize(rows);
  sample.types = types_in_file(system, [&](std::int64_t row) {
    return std::lower_bound(rows.begin(), rows.end(), row) - rows.begin();
  });
  sample.ids.reserve(rows.size());
  for (const std::int64_t row : rows) sample.ids.push_back(all.id(first + row));
  sample.common_mass = all.common_mass * static_cast<double>(all.count) /
                       static_cast<double>(system.ranks().sum(sample.count));
  sample.total_mass = all.total_mass;
  if (all.masses.empty()) return sample;

  double chosen_mass = 0;
  for (const std::int64_t row : rows) chosen_mass += all.masses[row];
  chosen_mass = system.ranks().sum_in_order(chosen_mass);
  const double factor = chosen_mass > 0 ? all.total_mass / chosen_mass : 0;
  sample.masses.reserve(rows.size());
  for (const std::int64_t row : rows) sample.masses.push_back(all.masses[row] * factor);
  return sample;
}

/// What the files of all the ranks must agree on.
SnapshotSet describe_snapshot_set(const ParticleSystem& system, const SnapshotInfo& info,
                                  const ParticleLabels& own) {
  const Ranks& ranks = system.ranks();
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

}  // namespace

Snapshots::Snapshots(const Plan& plan, std::string config_text, Device& device, const Log& log)
    : plan_(&plan),
      device_(&device),
      info_{plan.universe,
            *plan.config.time.start,
            plan.config.output,
            plan.input->is_double,
            plan.config.gravity.mesh.value_or(0),
            std::move(config_text)} {
  info_.is_extended = plan.problem.is_extended();
  info_.is_initial_conditions = plan.config.time.steps == 0;
  if (info_.output.subsample < 1) {
    chosen_ = draw_sample(plan);
    own_labels_ = sample_labels(plan, chosen_);
  } else if (plan.ranks().are_several()) {
    own_labels_ = io_labels(plan);
  }
  if (plan.ranks().are_several()) {
    info_.set = describe_snapshot_set(plan, info_, labels());
  } else {
    piece_rows_ = std::min<std::int64_t>(labels().count, 1 << 21);
    pieces_ = {device, 2 * 3 * piece_rows_, MemorySpace::staging};
    if (own_labels_) {
      rows_ = {device, labels().count, MemorySpace::staging};
      std::ranges::copy(std::exchange(chosen_, {}), rows_.data());
    }
  }
  if (info_.output.density) {
    plane_ = {device, std::int64_t{info_.mesh} * info_.mesh, MemorySpace::staging};
  }
  report_precision(info_, labels(), log);
  report_swift_types(info_, plan.labels->types, log);
}

std::uint64_t Snapshots::write(const std::filesystem::path& file, double time,
                               const ReadoutSource& source,
                               const std::function<DensityField()>& find_density,
                               const std::uint8_t* is_bound) {
  info_.time = time;
  info_.output.bound = is_bound != nullptr;
  if (const auto& cosmology = info_.universe.cosmology) {
    info_.age = Background(*cosmology).time_integral(1e-8 * time, time, 0);
  }
  if (info_.is_small()) info_.errors = choose_snapshot_errors(*plan_, source, time);
  const double a = scale_factor(info_.universe, time);
  const std::filesystem::path own_file = info_.set ? piece_of(file, plan_->ranks().rank) : file;
  const std::unique_ptr<SnapshotWriter> writer = open_snapshot(own_file, info_, labels());
  const Scales& scales = plan_->scales;
  const auto write_vectors = [&](VectorField field, Quantity quantity, double unit) {
    stream(source, 3, std::bind_front(read_vectors, source, quantity, rows_.data()),
           [&](auto first, auto triples) { writer->write_vectors(field, first, triples, unit); });
  };
  if (info_.is_extended) {
    write_extended(*writer, source, VectorField::position, scales.length);
  } else {
    write_vectors(VectorField::position, Quantity::position, scales.length);
  }
  if (plan_->problem.has_velocity_remainders()) {
    write_extended(*writer, source, VectorField::velocity, scales.peculiar_velocity(a));
  } else {
    write_vectors(VectorField::velocity, Quantity::velocity, scales.peculiar_velocity(a));
  }
  if (info_.output.acceleration)
    write_vectors(VectorField::acceleration, Quantity::force, scales.force / (a * a));
  if (info_.output.potential) {
    stream(
        source, 1, std::bind_front(read_potentials, source, rows_.data()),
        [&](auto first, auto values) { writer->write_potential(first, values, scales.potential); });
  }
  if (info_.output.bound) write_bound(*writer, is_bound);
  if (info_.output.density) write_density(*writer, find_density());
  plan_->ranks().check_in();
  const std::uint64_t bytes = writer->commit();
  if (info_.set) sync_to_disk(own_file);  // The first rank cannot do that for another node.
  plan_->ranks().check_in();
  return bytes;
}

std::string Snapshots::name_of(const std::filesystem::path& file) const {
  if (!info_.set) return file.string();
  return piece_of(file, 0).string() + " to " +
         piece_of(file, info_.set->files - 1).filename().string();
}

std::vector<float> Snapshots::collect(const ReadoutSource& source, int width,
                                      const RowReader& read) const {
  std::vector<float> values = gather_on_io_ranks(*plan_, *source.particles, width, read);
  auto kept = values.begin();
  for (const std::int64_t row : chosen_) {
    for (int i = 0; i < width; ++i) *kept++ = values[width * row + i];
  }
  values.resize(width * labels().count);
  return values;
}

void Snapshots::stream(const ReadoutSource& source, int width, const RowReader& read,
                       const std::function<void(std::int64_t, std::span<const float>)>& write) {
  if (info_.set) return write(0, collect(source, width, read));
  const std::int64_t count = labels().count;
  const auto piece = [&](std::int64_t first) {
    return std::span(pieces_.data() + first / piece_rows_ % 2 * 3 * piece_rows_,
                     width * std::min(piece_rows_, count - first));
  };
  const auto start_reading = [&](std::int64_t first) {
    read(first, std::ssize(piece(first)) / width, piece(first).data());
  };
  start_reading(0);
  for (std::int64_t first = 0; first < count; first += piece_rows_) {
    device_->synchronize();
    if (first + piece_rows_ < count) start_reading(first + piece_rows_);
    write(first, piece(first));
  }
}

void Snapshots::write_extended(SnapshotWriter& writer, const ReadoutSource& source,
                               VectorField field, double unit) {
  const auto [nearest, rest] = field == VectorField::position
                                   ? std::pair(Quantity::position, Quantity::remainder)
                                   : std::pair(Quantity::velocity, Quantity::velocity_remainder);
  const RowReader rounded = std::bind_front(read_vectors, source, nearest, rows_.data());
  const RowReader remainders = std::bind_front(read_vectors, source, rest, rows_.data());
  if (info_.set) {
    const std::vector<float> own = collect(source, 3, rounded);
    return writer.write_extended(field, 0, own, collect(source, 3, remainders), unit);
  }
  for (std::int64_t first = 0; first < labels().count; first += piece_rows_) {
    const std::int64_t rows = std::min(piece_rows_, labels().count - first);
    const std::span<float> piece(pieces_.data(), 6 * rows);
    rounded(first, rows, piece.data());
    remainders(first, rows, piece.data() + 3 * rows);
    device_->synchronize();
    writer.write_extended(field, first, piece.first(3 * rows), piece.last(3 * rows), unit);
  }
}

void Snapshots::write_bound(SnapshotWriter& writer, const std::uint8_t* is_bound) const {
  std::vector<std::uint8_t> flags = download(*device_, is_bound, plan_->labels->count);
  for (std::int64_t i = 0; i < rows_.size(); ++i)
    flags[i] = flags[rows_.data()[i]];  // They ascend.
  writer.write_bound(flags);
}

void Snapshots::write_density(SnapshotWriter& writer, const DensityField& field) const {
  const double cell = info_.universe.box_size / info_.mesh;
  std::vector<float> fixed_mass(plane_.size());
  for (int x = 0; x < info_.planes().count; ++x) {
    read_density(*device_, field, static_cast<int>(info_.planes().first) + x, 1, plane_.data());
    device_->synchronize();
    std::transform(plane_.data(), plane_.data() + plane_.size(), fixed_mass.begin(),
                   [](std::uint64_t mass) { return static_cast<float>(mass); });
    writer.write_density(x, fixed_mass, plan_->scales.mass_unit / (cell * cell * cell));
  }
}

}  // namespace gpusim
