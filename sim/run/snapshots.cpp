#include "sim/run/snapshots.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/physics/shuffle.hpp"

namespace gpusim {

Snapshots::Snapshots(const Setup& setup, const Scales& scales, Device& device, const Log& log)
    : setup_(&setup),
      scales_(scales),
      device_(&device),
      info_{setup.universe,
            *setup.config.time.start,
            setup.config.output,
            setup.input_is_double,
            setup.config.gravity.mesh.value_or(0),
            to_toml(setup.config)} {
  if (info_.output.subsample < 1) choose_sample();
  piece_rows_ = std::min<std::int64_t>(labels().count, 1 << 21);
  pieces_ = {device, 2 * 3 * piece_rows_, MemorySpace::staging};
  if (info_.output.density) {
    plane_ = {device, std::int64_t{info_.mesh} * info_.mesh, MemorySpace::staging};
  }
  report_precision(info_, labels(), log);
}

/// The rows that a random permutation brings to the front, with masses that keep the total.
void Snapshots::choose_sample() {
  const ParticleLabels& all = setup_->labels;
  const auto all_count = static_cast<double>(all.count);
  const std::int64_t count =
      std::max<std::int64_t>(1, std::llround(info_.output.subsample * all_count));
  rows_ = {*device_, count, MemorySpace::staging};
  const std::span rows(rows_.data(), count);
  const Shuffle shuffle(all.count, info_.output.subsample_seed, 0);
#pragma omp parallel for
  for (std::int64_t i = 0; i < count; ++i) rows[i] = shuffle(static_cast<Row>(i));
  std::sort(rows.begin(), rows.end());

  sample_.count = count;
  auto type_begin = rows.begin();
  std::int64_t type_end_row = 0;
  for (const TypeRange& range : all.types) {
    type_end_row += range.count;
    const auto type_end = std::lower_bound(type_begin, rows.end(), type_end_row);
    if (type_end != type_begin) sample_.types.push_back({range.type, type_end - type_begin});
    type_begin = type_end;
  }

  sample_.ids.reserve(count);
  for (const Row row : rows) sample_.ids.push_back(all.id(row));
  sample_.common_mass = all.common_mass * all_count / static_cast<double>(count);
  sample_.total_mass = all.total_mass;
  if (all.masses.empty()) return;
  double chosen_mass = 0;
  for (const Row row : rows) chosen_mass += all.masses[row];
  const double factor = chosen_mass > 0 ? all.total_mass / chosen_mass : 0;
  sample_.masses.reserve(count);
  for (const Row row : rows) sample_.masses.push_back(all.masses[row] * factor);
}

std::uint64_t Snapshots::write(const std::filesystem::path& file, double time,
                               const ReadoutSource& source,
                               const std::function<DensityField()>& find_density) {
  info_.time = time;
  const double a = scale_factor(info_.universe, time);
  const std::unique_ptr<SnapshotWriter> writer = open_snapshot(file, info_, labels());
  write_vectors(*writer, VectorField::position, Quantity::position, scales_.length, source);
  write_vectors(*writer, VectorField::velocity, Quantity::velocity, scales_.peculiar_velocity(a),
                source);
  if (info_.output.acceleration) {
    write_vectors(*writer, VectorField::acceleration, Quantity::force, scales_.force / (a * a),
                  source);
  }
  if (info_.output.potential) write_potentials(*writer, source);
  if (info_.output.density) write_density(*writer, find_density());
  return writer->commit();
}

void Snapshots::write_vectors(SnapshotWriter& writer, VectorField field, Quantity quantity,
                              double unit, const ReadoutSource& source) {
  const std::int64_t count = labels().count;
  const auto piece = [&](std::int64_t first) {
    return std::span(pieces_.data() + first / piece_rows_ % 2 * 3 * piece_rows_,
                     3 * std::min(piece_rows_, count - first));
  };
  const auto start_reading = [&](std::int64_t first) {
    const std::span<float> triples = piece(first);
    read_vectors(source, quantity, rows_.data(), first, std::ssize(triples) / 3, triples.data());
  };
  start_reading(0);
  for (std::int64_t first = 0; first < count; first += piece_rows_) {
    device_->synchronize();
    if (first + piece_rows_ < count) start_reading(first + piece_rows_);
    writer.write_vectors(field, first, piece(first), unit);
  }
}

void Snapshots::write_potentials(SnapshotWriter& writer, const ReadoutSource& source) {
  for (std::int64_t first = 0; first < labels().count; first += piece_rows_) {
    const std::int64_t rows = std::min(piece_rows_, labels().count - first);
    read_potentials(source, rows_.data(), first, rows, pieces_.data());
    device_->synchronize();
    writer.write_potential(first, std::span(pieces_.data(), rows), scales_.potential);
  }
}

void Snapshots::write_density(SnapshotWriter& writer, const DensityField& field) const {
  const double cell = info_.universe.box_size / info_.mesh;
  std::vector<float> quanta(plane_.size());
  for (int x = 0; x < info_.mesh; ++x) {
    read_density(*device_, field, x, 1, plane_.data());
    device_->synchronize();
    std::transform(plane_.data(), plane_.data() + plane_.size(), quanta.begin(),
                   [](std::uint64_t mass) { return static_cast<float>(mass); });
    writer.write_density(x, quanta, scales_.quantum / (cell * cell * cell));
  }
}

}  // namespace gpusim
