#include "sim/checkpoint/saved_run.hpp"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "io/checkpoint/entries.hpp"
#include "io/error.hpp"
#include "io/output/output_folder.hpp"
#include "kernels/particles/particle_copy.hpp"
#include "kernels/particles/readout.hpp"
#include "sim/checkpoint/saved_compact.hpp"
#include "sim/checkpoint/snapshot_source.hpp"
#include "sim/engine/propagator.hpp"
#include "sim/system/io_ranks.hpp"

namespace gpusim {
namespace {

// The floats of a piece are blocks, one after another: the positions, the velocities, and then the
// saved columns. A block holds up to three values for each row, so a wider column takes several.

constexpr int kBlockWidth = 3;
constexpr int kFloatsBeforeColumns = 2 * kBlockWidth;

/// The name and the width of each saved column, in the order of their blocks.
using ColumnList = std::vector<std::pair<std::string, int>>;

ColumnSpecs saved_among(ColumnSpecs columns) {
  std::erase_if(columns, [](const ColumnSpec& column) { return column.saved == Saved::no; });
  return columns;
}

ColumnList list_of(const ColumnSpecs& columns) {
  ColumnList list;
  for (const ColumnSpec& column : saved_among(columns))
    list.emplace_back(column.name, column.width);
  return list;
}

/// The members in each of a column's blocks.
std::vector<Interval> block_members(int width) {
  std::vector<Interval> members;
  for (int first = 0; first < width; first += kBlockWidth)
    members.push_back(Interval{first, kBlockWidth}.within({0, width}));
  return members;
}

struct Block {
  int width;
  RowReader read;
};

std::vector<Block> blocks_of(const ReadoutSource& source) {
  std::vector<Block> blocks;
  for (const Quantity quantity : {Quantity::position, Quantity::velocity})
    blocks.push_back({kBlockWidth, std::bind_front(read_vectors, source, quantity, nullptr)});
  for (const ColumnSpec& column : saved_among(source.particles->format().columns())) {
    for (const Interval& members : block_members(column.width)) {
      blocks.push_back(
          {static_cast<int>(members.count), std::bind_front(read_column, source, column, members)});
    }
  }
  return blocks;
}

std::int64_t floats_per_row(const std::vector<Block>& blocks) {
  std::int64_t floats = 0;
  for (const Block& block : blocks) floats += block.width;
  return floats;
}

/// Fills a column of the particles that are the rows `own`. A row has `before` floats ahead of it.
void restore_column(const SavedRun& saved, const ColumnSpec& column, int before,
                    const Interval& own, ParticleStore& particles) {
  Device& device = particles.device();
  const Buffer<float> values(device, kBlockWidth * std::min(own.count, kPieceRows),
                             MemorySpace::staging);
  for (const CheckpointPiece& piece : saved.pieces) {
    const Interval part = own.within(piece.rows);
    for (const Interval& members : block_members(column.width)) {
      for_each_piece({}, part.count, [&](std::int64_t done, std::int64_t rows) {
        const std::int64_t row = part.first + done;
        piece.file->read(
            (before + members.first) * piece.rows.count + members.count * (row - piece.rows.first),
            {values.data(), static_cast<std::size_t>(members.count * rows)});
        write_column(particles, column, members, {row - own.first, rows}, values.data());
        device.synchronize();
      });
    }
  }
}

/// A column that the checkpoint lacks stays zero, and one that the run lacks is passed over.
void restore_columns(const SavedRun& saved, const Plan& plan, ParticleStore& particles) {
  // Without a list, it has the codec's.
  ColumnList list = list_of({column_of(plan.problem.codec)});
  load_entry(*saved.entries, "columns", list);
  particles.declare(saved_among(declared_columns(*make_propagator(plan), make_force_terms(plan))));
  const ColumnSpecs wanted = particles.format().columns();
  int before = kFloatsBeforeColumns;
  for (const auto& [name, width] : list) {
    if (const auto column = std::ranges::find(wanted, std::string_view(name), &ColumnSpec::name);
        column != wanted.end()) {
      if (column->width != width) {
        throw InputError(
            fmt::format("{} has {} values a particle in the column \"{}\", and this run has {}",
                        saved.path.string(), width, name, column->width));
      }
      restore_column(saved, *column, before, plan.io_rows(), particles);
    }
    before += width;
  }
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

std::uint64_t write_whole(const std::filesystem::path& file, const Entries& entries,
                          const ReadoutSource& source) {
  Device& device = source.particles->device();
  const std::int64_t count = source.particles->count();
  const std::vector<Block> blocks = blocks_of(source);
  CheckpointWriter writer(file, entries, floats_per_row(blocks) * count);
  const Buffer<float> piece(device, kBlockWidth * std::min(count, kPieceRows),
                            MemorySpace::staging);
  for (const Block& block : blocks) {
    for_each_piece({}, count, [&](std::int64_t first, std::int64_t rows) {
      block.read(first, rows, piece.data());
      device.synchronize();
      writer.append({piece.data(), static_cast<std::size_t>(block.width * rows)});
    });
  }
  return writer.commit();
}

/// The file itself comes last, and vouches for its pieces.
std::uint64_t write_in_pieces(const std::filesystem::path& file, Entries& entries, const Plan& plan,
                              const ReadoutSource& source) {
  const std::vector<Block> blocks = blocks_of(source);
  CheckpointWriter piece(piece_of(file, plan.ranks().rank), {},
                         floats_per_row(blocks) * plan.io_rows().count);
  for (const Block& block : blocks) {
    piece.append(gather_on_io_ranks(plan, *source.particles, block.width, block.read));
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
  if (work.particles.is_compact()) return write_compact(file, std::move(entries), work.particles);
  const ReadoutSource source{.particles = &work.particles, .slot_of_row = index_rows(work)};
  entries["columns"] = list_of(work.particles.format().columns());
  return plan.ranks().are_several() ? write_in_pieces(file, entries, plan, source)
                                    : write_whole(file, entries, source);
}

std::uint64_t write_entries(const std::filesystem::path& file, const Entries& entries) {
  return CheckpointWriter(file, entries, 0).commit();
}

SavedRun read_saved_run(const std::filesystem::path& file, const Ranks& ranks) {
  const auto reader = std::make_shared<CheckpointReader>(file);
  SavedRun saved{std::make_shared<const Entries>(reader->entries()), file};
  const auto sums = load_items<std::uint32_t>(*saved.entries, "piece_sums");
  if (sums.empty()) saved.pieces = {{reader, {0, saved.entries->at("count")}}};
  open_pieces(saved, sums, ranks);
  return saved;
}

SavedRun read_entries(const std::filesystem::path& file) {
  return {std::make_shared<const Entries>(CheckpointReader(file).entries()), file};
}

ParticleStore read_particles(const SavedRun& saved, const Job& job) {
  if (job.plan.problem.is_compact() && saved.snapshot.empty())
    return read_compact(*saved.pieces.front().file, *saved.entries, job);
  const std::unique_ptr<PhaseSpaceSource> source =
      saved.snapshot.empty()
          ? std::make_unique<SavedSource>(saved)
          : open_own_snapshot(saved.snapshot, saved.entries->at("propagator").at("time"), job);
  if (job.plan.problem.is_compact())
    return restore_compact(job.plan, *source, job.pipeline.mapping(), *job.device);
  return restore_particles(*source, job.plan, job.pipeline, *job.device,
                           [&](ParticleStore& particles) {
                             if (saved.snapshot.empty())
                               restore_columns(saved, job.plan, particles);
                           });
}

}  // namespace gpusim
