#include "sim/checkpoint/saved_run.hpp"

#include <algorithm>
#include <array>

#include "io/checkpoint/entries.hpp"
#include "io/output/output_folder.hpp"
#include "kernels/particles/readout.hpp"
#include "sim/checkpoint/snapshot_source.hpp"
#include "sim/checkpoint/version_1.hpp"
#include "sim/system/io_ranks.hpp"

namespace gpusim {
namespace {

/// The floats of a piece are x, y, z for each row of one of these after another.
std::span<const Quantity> saved_quantities(const ParticleStore& particles) {
  static constexpr std::array kSaved{Quantity::position, Quantity::velocity, Quantity::remainder};
  return std::span(kSaved).first(particles.remainders() == nullptr ? 2 : 3);
}

class SavedSource final : public PhaseSpaceSource {
 public:
  explicit SavedSource(const SavedRun& saved) : pieces_(saved.pieces) {}

  std::int64_t read_positions(std::int64_t first, std::int64_t count, double /*unit*/,
                              Columns out) override {
    read(0, {first, count}, out);
    return 0;
  }

  void read_velocities(std::int64_t first, std::int64_t count, double /*unit*/,
                       Columns out) override {
    read(1, {first, count}, out);
  }

  std::int64_t read_extended(std::int64_t first, std::int64_t count, double /*unit*/,
                             Columns rounded, Columns remainders) override {
    read(0, {first, count}, rounded);
    read(2, {first, count}, remainders);
    return 0;
  }

 private:
  void read(int quantity, const Interval& wanted, Columns out) {
    for (const auto& [file, rows] : pieces_) {
      const Interval part = wanted.within(rows);
      if (part.count == 0) continue;
      triples_.resize(3 * part.count);
      file->read(3 * (quantity * rows.count + part.first - rows.first), triples_);
      for (std::int64_t i = 0; i < part.count; ++i) {
        for (int axis = 0; axis < 3; ++axis) {
          out[axis][part.first - wanted.first + i] = triples_[3 * i + axis];
        }
      }
    }
  }

  std::vector<CheckpointPiece> pieces_;
  std::vector<float> triples_;
};

std::string state_bytes(const Entries& entries) {
  std::string bytes;
  Entries::to_cbor(entries, bytes);
  return bytes;
}

Entries state_of(const CheckpointReader& reader) {
  return reader.version() == 1 ? migrate_version_1(reader.state())
                               : Entries::from_cbor(reader.state());
}

std::uint64_t write_whole(const std::filesystem::path& file, const Entries& entries,
                          const ReadoutSource& source) {
  Device& device = source.particles->device();
  const std::int64_t count = source.particles->count();
  const std::span<const Quantity> saved = saved_quantities(*source.particles);
  CheckpointWriter writer(file, state_bytes(entries), 3 * saved.size() * count);
  const Buffer<float> piece(device, 3 * std::min(count, kPieceRows), MemorySpace::staging);
  for (const Quantity quantity : saved) {
    for_each_piece({}, count, [&](std::int64_t first, std::int64_t rows) {
      read_vectors(source, quantity, nullptr, first, rows, piece.data());
      device.synchronize();
      writer.append({piece.data(), static_cast<std::size_t>(3 * rows)});
    });
  }
  return writer.commit();
}

/// The file itself comes last, and vouches for its pieces.
std::uint64_t write_in_pieces(const std::filesystem::path& file, Entries& entries, const Plan& plan,
                              const ReadoutSource& source) {
  const std::span<const Quantity> saved = saved_quantities(*source.particles);
  CheckpointWriter piece(piece_of(file, plan.ranks().rank), {},
                         3 * saved.size() * plan.io_rows().count);
  for (const Quantity quantity : saved) {
    piece.append(gather_on_io_ranks(plan, *source.particles, 3,
                                    [&](std::int64_t first, std::int64_t rows, float* triples) {
                                      read_vectors(source, quantity, nullptr, first, rows, triples);
                                    }));
  }
  std::uint64_t bytes = piece.commit();
  entries["piece_sums"] = plan.ranks().join(std::vector{piece.sum()});
  if (plan.ranks().is_first()) bytes += write_entries(file, entries);
  plan.ranks().check_in();
  return bytes;
}

void open_pieces(SavedRun& saved, const std::vector<std::uint32_t>& sums, const Ranks& readers) {
  const std::int64_t count = saved.entries->at("count");
  const Ranks writers{0, static_cast<int>(sums.size())};
  for (int writer = 0; writer < writers.count; ++writer) {
    const Interval rows = writers.share(count, writer);
    if (rows.within(readers.share(count)).count == 0) continue;
    const std::filesystem::path name = piece_of(saved.path, writer);
    auto file = std::filesystem::exists(name) ? std::make_shared<CheckpointReader>(name) : nullptr;
    if (!file || file->sum() != sums[writer]) {
      throw DamagedCheckpoint(name.string() + " is damaged: it is missing, or of another run");
    }
    saved.pieces.push_back({std::move(file), rows});
  }
}

}  // namespace

std::int64_t SavedRun::step() const { return entries->at("propagator").at("step"); }

std::uint64_t write_saved_run(const std::filesystem::path& file, Entries entries, const Plan& plan,
                              Workspace& work) {
  const ReadoutSource source{.particles = &work.particles, .slot_of_row = index_rows(work)};
  return plan.ranks().are_several() ? write_in_pieces(file, entries, plan, source)
                                    : write_whole(file, entries, source);
}

std::uint64_t write_entries(const std::filesystem::path& file, const Entries& entries) {
  return CheckpointWriter(file, state_bytes(entries), 0).commit();
}

SavedRun read_saved_run(const std::filesystem::path& file, const Ranks& ranks) {
  const auto reader = std::make_shared<CheckpointReader>(file);
  SavedRun saved{std::make_shared<const Entries>(state_of(*reader)), file};
  const auto sums = load_items<std::uint32_t>(*saved.entries, "piece_sums");
  if (sums.empty()) saved.pieces = {{reader, {0, saved.entries->at("count")}}};
  open_pieces(saved, sums, ranks);
  return saved;
}

SavedRun read_entries(const std::filesystem::path& file) {
  return {std::make_shared<const Entries>(state_of(CheckpointReader(file))), file};
}

ParticleStore read_particles(const SavedRun& saved, const Job& job) {
  const std::unique_ptr<PhaseSpaceSource> source =
      saved.snapshot.empty()
          ? std::make_unique<SavedSource>(saved)
          : open_own_snapshot(saved.snapshot, saved.entries->at("propagator").at("time"), job);
  return restore_particles(*source, job.plan, job.pipeline, *job.device);
}

}  // namespace gpusim
