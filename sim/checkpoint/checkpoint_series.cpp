#include "sim/checkpoint/checkpoint_series.hpp"

#include <fmt/format.h>

#include "io/checkpoint/entries.hpp"
#include "sim/checkpoint/run_identity.hpp"

namespace gpusim {

void CheckpointSeries::start_from(const ParticleStore& initial) {
  start_hash_ = start_hash(job_, &initial);
}

void CheckpointSeries::start_from(const SavedRun& saved) {
  start_hash_ = saved.entries->at("start_hash");
  if (saved.snapshot.empty()) last_sound_ = saved.path;
}

Entries CheckpointSeries::with_identity(Entries state) {
  if (!identity_) identity_ = std::make_shared<const Entries>(identity_of(job_, start_hash_));
  state.update(*identity_);
  return state;
}

void CheckpointSeries::save(std::int64_t step, Workspace& work,
                            const std::function<Entries()>& state) {
  const std::filesystem::path file = folder_.checkpoint(step);
  clock_.time_on_host(
      "checkpoint", [&] { return write_saved_run(file, with_identity(state()), job_.plan, work); });
  // Within a long step it replaces the last one, so the one before must stay.
  if (job_.plan.ranks().is_first() && file != last_sound_) remove_older(file);
  last_sound_ = file;
  log_.note(fmt::format("wrote {} at step {}", file.string(), step));
}

void CheckpointSeries::remove_older(const std::filesystem::path& newest) {
  if (in_folder_.empty()) {
    const std::vector<std::filesystem::path> files = folder_.checkpoints();
    folder_.remove_checkpoints_but(files);  // Pieces that a kill left without their main file.
    in_folder_ = {files.begin(), files.end()};
  }
  in_folder_.insert(newest);
  while (*in_folder_.begin() < last_sound_)
    folder_.remove_checkpoint(in_folder_.extract(in_folder_.begin()).value());
}

}  // namespace gpusim
