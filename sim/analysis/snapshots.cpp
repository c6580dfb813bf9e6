#include "sim/analysis/snapshots.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "io/output/atomic_file.hpp"
#include "io/output/output_folder.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

Snapshots::Snapshots(const Plan& plan, std::string config_text, Device& device, const Log& log)
    : plan_(&plan),
      scales_(plan.scales),
      device_(&device),
      info_{plan.universe,
            *plan.config.time.start,
            plan.config.output,
            plan.input->is_double,
            plan.config.gravity.mesh.value_or(0),
            std::move(config_text)} {
  info_.is_extended = plan.problem.is_extended();
  if (info_.output.subsample < 1 || plan.ranks().are_several()) own_ = choose_snapshot_rows(plan);
  if (plan.ranks().are_several()) {
    info_.set = describe_snapshot_set(plan, info_, labels());
  } else {
    piece_rows_ = std::min<std::int64_t>(labels().count, 1 << 21);
    pieces_ = {device, 2 * 3 * piece_rows_, MemorySpace::staging};
    if (own_) {
      rows_ = {device, labels().count, MemorySpace::staging};
      std::ranges::copy(std::exchange(own_->chosen, {}), rows_.data());
    }
  }
  if (info_.output.density) {
    plane_ = {device, std::int64_t{info_.mesh} * info_.mesh, MemorySpace::staging};
  }
  report_precision(info_, labels(), log);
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
  const double a = scale_factor(info_.universe, time);
  const std::filesystem::path own_file = info_.set ? piece_of(file, plan_->ranks().rank) : file;
  const std::unique_ptr<SnapshotWriter> writer = open_snapshot(own_file, info_, labels());
  if (info_.is_extended) {
    write_extended_positions(*writer, source);
  } else {
    write_vectors(*writer, VectorField::position, Quantity::position, scales_.length, source);
  }
  write_vectors(*writer, VectorField::velocity, Quantity::velocity, scales_.peculiar_velocity(a),
                source);
  if (info_.output.acceleration) {
    write_vectors(*writer, VectorField::acceleration, Quantity::force, scales_.force / (a * a),
                  source);
  }
  if (info_.output.potential) write_potentials(*writer, source);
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
  for (const std::int64_t row : own_->chosen) {
    for (int i = 0; i < width; ++i) *kept++ = values[width * row + i];
  }
  values.resize(width * labels().count);
  return values;
}

void Snapshots::write_vectors(SnapshotWriter& writer, VectorField field, Quantity quantity,
                              double unit, const ReadoutSource& source) {
  if (info_.set) {
    const auto read = [&](std::int64_t first, std::int64_t rows, float* triples) {
      read_vectors(source, quantity, nullptr, first, rows, triples);
    };
    return writer.write_vectors(field, 0, collect(source, 3, read), unit);
  }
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

void Snapshots::write_extended_positions(SnapshotWriter& writer, const ReadoutSource& source) {
  const RowReader rounded = std::bind_front(read_vectors, source, Quantity::position, rows_.data());
  const RowReader remainders =
      std::bind_front(read_vectors, source, Quantity::remainder, rows_.data());
  if (info_.set) {
    const std::vector<float> own = collect(source, 3, rounded);
    return writer.write_positions(0, own, collect(source, 3, remainders), scales_.length);
  }
  for (std::int64_t first = 0; first < labels().count; first += piece_rows_) {
    const std::int64_t rows = std::min(piece_rows_, labels().count - first);
    const std::span<float> piece(pieces_.data(), 6 * rows);
    rounded(first, rows, piece.data());
    remainders(first, rows, piece.data() + 3 * rows);
    device_->synchronize();
    writer.write_positions(first, piece.first(3 * rows), piece.last(3 * rows), scales_.length);
  }
}

void Snapshots::write_potentials(SnapshotWriter& writer, const ReadoutSource& source) {
  if (info_.set) {
    const auto read = [&](std::int64_t first, std::int64_t rows, float* values) {
      read_potentials(source, nullptr, first, rows, values);
    };
    return writer.write_potential(0, collect(source, 1, read), scales_.potential);
  }
  for (std::int64_t first = 0; first < labels().count; first += piece_rows_) {
    const std::int64_t rows = std::min(piece_rows_, labels().count - first);
    read_potentials(source, rows_.data(), first, rows, pieces_.data());
    device_->synchronize();
    writer.write_potential(first, std::span(pieces_.data(), rows), scales_.potential);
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
    writer.write_density(x, fixed_mass, scales_.mass_unit / (cell * cell * cell));
  }
}

}  // namespace gpusim
