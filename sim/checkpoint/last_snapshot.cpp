#include "sim/checkpoint/last_snapshot.hpp"

#include <algorithm>

#include "io/checkpoint/checkpoint_file.hpp"
#include "io/checkpoint/entries.hpp"
#include "io/config/changed_physics.hpp"
#include "io/hdf5/file.hpp"
#include "io/input/vector_reader.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

/// Of the values, so that the file may be repacked or annotated. It takes all of up to 2^20 rows,
/// or else that many in evenly spread stretches. Nothing if they cannot be read.
std::optional<std::uint32_t> phase_space_sum(const fs::path& name) try {
  constexpr std::int64_t kStretches = 256, kRows = 4096;
  InputConfig input;
  input.file = name;
  Remarks unread;
  const ParticleFile file = open_particle_file(input, unread);
  const std::int64_t stride = std::max(kRows, (file.count + kStretches - 1) / kStretches);
  std::vector<float> values(3 * kRows);
  std::uint32_t sum = 0;
  for (const auto field : {&ParticleBlock::position, &ParticleBlock::velocity}) {
    VectorReader reader(file, field);
    for (std::int64_t first = 0; first < file.count; first += stride) {
      const std::int64_t rows = std::min(kRows, file.count - first);
      reader.read(first, rows, {}, {values.data(), &values[rows], &values[2 * rows]});
      sum = checksum(values.data(), 3 * rows * sizeof(float), sum);
    }
  }
  return sum;
} catch (const std::runtime_error&) {
  return std::nullopt;
}

bool records_config(const fs::path& file, const std::string& config) try {
  const auto recorded = hdf5::File::open(file).open_group("gpusim").text("Config");
  return recorded && !changed_physics(*recorded, config, InputPaths::ignore);
} catch (const std::runtime_error&) {
  return false;
}

}  // namespace

fs::path last_snapshot(const OutputFolder& folder, const Entries& end_state) {
  const OutputConfig output =
      parse_written_config(end_state.at("config").get<std::string>()).output;
  if (!output.snapshots || output.subsample < 1) return {};
  const fs::path file =
      folder.snapshot(end_state.at("observers").at("outputs_done").get<int>() - 1);
  return fs::exists(file) ? file : fs::exists(piece_of(file, 0)) ? piece_of(file, 0) : "";
}

void vouch_for_last_snapshot(const OutputFolder& folder, Entries& end_state) {
  const fs::path file = last_snapshot(folder, end_state);
  if (file.empty()) return;
  if (const auto sum = phase_space_sum(file)) end_state["snapshot_sum"] = *sum;
}

bool is_last_snapshot(const fs::path& file, const Entries& end_state) {
  if (!end_state.contains("snapshot_sum")) return records_config(file, end_state.at("config"));
  return phase_space_sum(file) == end_state["snapshot_sum"].get<std::uint32_t>();
}

}  // namespace gpusim
