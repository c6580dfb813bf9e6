#include "sim/batch/checkpoint.hpp"

#include <algorithm>
#include <iterator>

#include "io/checkpoint/archive.hpp"
#include "kernels/ops/readout.hpp"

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

static void transfer_fields(Archive& archive, Checkpoint& checkpoint) {
  auto& [config_toml, hash, labels, scales, state, history, file] = checkpoint;
  auto& [calls, loop_ms, wall_s] = history;
  archive(config_toml, hash, labels, scales, state, calls, loop_ms, wall_s);
}

namespace {

/// The floats are x, y, z for each row, and then vx, vy, vz for each row.
class SavedSource final : public PhaseSpaceSource {
 public:
  SavedSource(CheckpointReader& file, std::int64_t rows) : file_(&file), rows_(rows) {}

  std::int64_t read_positions(std::int64_t first, std::int64_t count, double /*unit*/,
                              Columns out) override {
    read(first, count, out);
    return 0;
  }

  void read_velocities(std::int64_t first, std::int64_t count, double /*unit*/,
                       Columns out) override {
    read(rows_ + first, count, out);
  }

 private:
  void read(std::int64_t first, std::int64_t count, Columns out) {
    triples_.resize(3 * count);
    file_->read(3 * first, triples_);
    for (std::int64_t i = 0; i < count; ++i) {
      for (int axis = 0; axis < 3; ++axis) out[axis][i] = triples_[3 * i + axis];
    }
  }

  CheckpointReader* file_;
  std::int64_t rows_;
  std::vector<float> triples_;
};

}  // namespace

std::uint64_t write_checkpoint(const std::filesystem::path& file, Checkpoint checkpoint,
                               Workspace& work) {
  Archive archive;
  archive(checkpoint);
  const std::int64_t count = work.problem.count;
  CheckpointWriter writer(file, archive.bytes(), 6 * count);

  const ReadoutSource source{.particles = &work.particles, .slot_of_row = index_rows(work)};
  const std::int64_t piece_rows = std::min<std::int64_t>(count, 1 << 20);
  const Buffer<float> piece(work.device, 3 * piece_rows, MemorySpace::staging);
  for (const Quantity quantity : {Quantity::position, Quantity::velocity}) {
    for (std::int64_t first = 0; first < count; first += piece_rows) {
      const std::int64_t rows = std::min(piece_rows, count - first);
      read_vectors(source, quantity, nullptr, first, rows, piece.data());
      work.device.synchronize();
      writer.append({piece.data(), static_cast<std::size_t>(3 * rows)});
    }
  }
  return writer.commit();
}

Checkpoint read_checkpoint(const std::filesystem::path& file) {
  Checkpoint checkpoint;
  checkpoint.file = std::make_shared<CheckpointReader>(file);
  Archive archive(checkpoint.file->state());
  archive(checkpoint);
  // The folder may have moved.
  for (PictureFinding& picture : checkpoint.state.analysis.findings.pictures) {
    picture.file = file.parent_path() / picture.file.filename();
  }
  return checkpoint;
}

ParticleStore read_particles(const Checkpoint& checkpoint, const Job& job) {
  SavedSource source(*checkpoint.file, job.problem.count);
  return restore_particles(source, job.setup, job.scales, job.problem, job.pipeline, *job.device);
}

std::uint32_t labels_checksum(const ParticleLabels& labels) {
  std::vector<std::uint64_t> counts{labels.first_id};
  for (const TypeRange& range : labels.types) {
    counts.push_back(range.type);
    counts.push_back(range.count);
  }
  std::uint32_t sum = checksum(&labels.common_mass, sizeof labels.common_mass);
  sum = checksum(counts.data(), std::span(counts).size_bytes(), sum);
  sum = checksum(labels.ids.data(), std::span(labels.ids).size_bytes(), sum);
  return checksum(labels.masses.data(), std::span(labels.masses).size_bytes(), sum);
}

std::uint64_t start_hash(const Job& job, const ParticleStore* initial) {
  const Config& config = job.setup.config;
  if (config.input) return hash_particles(*initial);
  // Generated particles follow from the config, though their bits depend on the device.
  if (!config.generate->spectrum_table) return 0;
  std::ifstream table(*config.generate->spectrum_table, std::ios::binary);
  const std::string text(std::istreambuf_iterator<char>(table), {});
  return checksum(text.data(), text.size());
}

}  // namespace gpusim
