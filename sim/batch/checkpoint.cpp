#include "sim/batch/checkpoint.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <iterator>

#include "io/checkpoint/archive.hpp"
#include "io/output/output_folder.hpp"
#include "kernels/ops/readout.hpp"
#include "kernels/physics/shuffle.hpp"
#include "sim/ranks/home.hpp"

namespace gpusim {

// A structured binding must name every field, so a new one does not compile until it is saved here.
// Raise kCheckpointVersion with any change to these structs, or to the plain ones inside them.

static void transfer_fields(Archive& archive, Check& check) {
  auto& [verdict, text] = check;
  archive(verdict, text);
}

static void transfer_fields(Archive& archive, SpectrumFinding& finding) {
  auto& [time, measured, linear] = finding;
  archive(time, measured, linear);
}

static void transfer_fields(Archive& archive, HaloFinding& finding) {
  auto& [time, count, members, longest, bins] = finding;
  archive(time, count, members, longest, bins);
}

static void transfer_fields(Archive& archive, PictureFinding& finding) {
  auto& [file, info] = finding;
  archive(file, info);
}

static void transfer_fields(Archive& archive, AnalysisState& state) {
  auto& [findings, initial_spectrum, film] = state;
  auto& [checks, spectra, linear_source, halos, pictures] = findings;
  archive(checks, spectra, linear_source, halos, pictures, initial_spectrum, film);
}

static void transfer_fields(Archive& archive, RunState& state) {
  auto& [step, interval, time, kicked_to, far_kicked_to, far_end, outputs_done, diagnostics,
         analysis, kinetic_time, kinetic, kinetic_integral] = state;
  archive(step, interval, time, kicked_to, far_kicked_to, far_end, outputs_done, diagnostics,
          analysis, kinetic_time, kinetic, kinetic_integral);
}

static void transfer_fields(Archive& archive, StageCall& call) {
  auto& [step, stage, variant, ms, bytes, in_loop] = call;
  archive(step, stage, variant, ms, bytes, in_loop);
}

static void transfer_fields(Archive& archive, StageSpread& spread) {
  auto& [stage, in_loop, least_ms, mean_ms, greatest_ms, mean_bytes] = spread;
  archive(stage, in_loop, least_ms, mean_ms, greatest_ms, mean_bytes);
}

static void transfer_fields(Archive& archive, Checkpoint& checkpoint) {
  auto& [config_toml, hash, labels, scales, state, history, count, piece_sums, path, pieces] =
      checkpoint;
  auto& [calls, loop_ms, wall_s, spreads] = history;
  archive(config_toml, hash, labels, scales, state, calls, loop_ms, wall_s, spreads, count,
          piece_sums);
}

namespace {

constexpr std::array kSaved{Quantity::position, Quantity::velocity};

/// The floats of a piece are x, y, z for each row, and then vx, vy, vz for each row.
class SavedSource final : public PhaseSpaceSource {
 public:
  explicit SavedSource(const Checkpoint& checkpoint) : pieces_(checkpoint.pieces) {}

  std::int64_t read_positions(std::int64_t first, std::int64_t count, double /*unit*/,
                              Columns out) override {
    read(0, {first, count}, out);
    return 0;
  }

  void read_velocities(std::int64_t first, std::int64_t count, double /*unit*/,
                       Columns out) override {
    read(1, {first, count}, out);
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

  std::vector<Checkpoint::Piece> pieces_;
  std::vector<float> triples_;
};

std::string state_bytes(Checkpoint& checkpoint) {
  Archive archive;
  archive(checkpoint);
  return archive.bytes();
}

std::uint64_t write_whole(const std::filesystem::path& file, Checkpoint& checkpoint,
                          const ReadoutSource& source) {
  Device& device = source.particles->device();
  const std::int64_t count = checkpoint.count;
  CheckpointWriter writer(file, state_bytes(checkpoint), 6 * count);
  const Buffer<float> piece(device, 3 * std::min(count, kPieceRows), MemorySpace::staging);
  for (const Quantity quantity : kSaved) {
    for_each_piece({}, count, [&](std::int64_t first, std::int64_t rows) {
      read_vectors(source, quantity, nullptr, first, rows, piece.data());
      device.synchronize();
      writer.append({piece.data(), static_cast<std::size_t>(3 * rows)});
    });
  }
  return writer.commit();
}

/// The file itself comes last, and vouches for its pieces.
std::uint64_t write_in_pieces(const std::filesystem::path& file, Checkpoint& checkpoint,
                              const Setup& setup, const ReadoutSource& source) {
  CheckpointWriter piece(piece_of(file, setup.ranks.rank), {}, 6 * setup.home().count);
  for (const Quantity quantity : kSaved) {
    piece.append(bring_home(setup, *source.particles, 3,
                            [&](std::int64_t first, std::int64_t rows, float* triples) {
                              read_vectors(source, quantity, nullptr, first, rows, triples);
                            }));
  }
  std::uint64_t bytes = piece.commit();
  checkpoint.piece_sums = setup.ranks.join(std::vector{piece.sum()});
  if (setup.ranks.is_first()) bytes += CheckpointWriter(file, state_bytes(checkpoint), 0).commit();
  setup.ranks.check_in();
  return bytes;
}

void open_pieces(Checkpoint& checkpoint, const Interval& home) {
  const Ranks writers{0, static_cast<int>(checkpoint.piece_sums.size())};
  for (int writer = 0; writer < writers.count; ++writer) {
    const Interval rows = writers.share(checkpoint.count, writer);
    if (rows.within(home).count == 0) continue;
    const std::filesystem::path name = piece_of(checkpoint.path, writer);
    auto file = std::filesystem::exists(name) ? std::make_shared<CheckpointReader>(name) : nullptr;
    if (!file || file->sum() != checkpoint.piece_sums[writer]) {
      throw DamagedCheckpoint(name.string() + " is damaged: it is missing, or of another run");
    }
    checkpoint.pieces.push_back({std::move(file), rows});
  }
}

}  // namespace

std::uint64_t write_checkpoint(const std::filesystem::path& file, Checkpoint checkpoint,
                               const Setup& setup, Workspace& work) {
  const ReadoutSource source{.particles = &work.particles, .slot_of_row = index_rows(work)};
  return setup.ranks.are_several() ? write_in_pieces(file, checkpoint, setup, source)
                                   : write_whole(file, checkpoint, source);
}

Checkpoint read_checkpoint(const std::filesystem::path& file, const Ranks& ranks) {
  Checkpoint checkpoint;
  checkpoint.path = file;
  const auto reader = std::make_shared<CheckpointReader>(file);
  Archive archive(reader->state());
  archive(checkpoint);
  if (checkpoint.piece_sums.empty()) checkpoint.pieces = {{reader, {0, checkpoint.count}}};
  open_pieces(checkpoint, ranks.share(checkpoint.count));
  // The folder may have moved.
  for (PictureFinding& picture : checkpoint.state.analysis.findings.pictures) {
    picture.file = file.parent_path() / picture.file.filename();
  }
  return checkpoint;
}

ParticleStore read_particles(const Checkpoint& checkpoint, const Job& job) {
  SavedSource source(checkpoint);
  return restore_particles(source, job.setup, job.scales, job.problem, job.pipeline, *job.device);
}

std::uint64_t labels_hash(const Setup& setup) {
  const ParticleLabels& labels = setup.labels;
  const Interval home = labels.ids.empty() && labels.masses.empty() ? Interval{} : setup.home();
  std::uint64_t of_rows = 0;
#pragma omp parallel for reduction(+ : of_rows)
  for (std::int64_t row = home.first; row < home.first + home.count; ++row) {
    of_rows += scramble(scramble(scramble(row + 1) + labels.id(row)) +
                        std::bit_cast<std::uint64_t>(labels.mass(row)));
  }
  std::uint64_t hash = scramble(setup.ranks.sum(of_rows) + labels.first_id);
  hash = scramble(hash + std::bit_cast<std::uint64_t>(labels.common_mass));
  for (const TypeRange& range : labels.types)
    hash = scramble(scramble(hash + range.type) + range.count);
  return hash;
}

std::uint64_t start_hash(const Job& job, const ParticleStore* initial) {
  const Config& config = job.setup.config;
  if (config.input) return job.setup.ranks.sum(hash_particles(*initial));
  // Generated particles follow from the config, though their bits depend on the device.
  if (!config.generate->spectrum_table) return 0;
  std::ifstream table(*config.generate->spectrum_table, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(table), {});
  return checksum(text.data(), text.size());
}

}  // namespace gpusim
