#include "sim/batch/checkpoints.hpp"

#include <fmt/core.h>

namespace gpusim {

void Checkpoints::start_from(const Checkpoint& checkpoint) {
  start_hash_ = checkpoint.start_hash;
  labels_checksum_ = checkpoint.labels_checksum;
  earlier_ = checkpoint.history;
  newest_ = checkpoint.file->path();
}

void Checkpoints::save(const RunState& state, Workspace& work) {
  const std::filesystem::path file = folder_.checkpoint(state.step);
  clock_.time_on_host("checkpoint", [&] {
    if (!labels_checksum_) labels_checksum_ = labels_checksum(job_.setup.labels);
    write_diagnostics(folder_.diagnostics(), state.diagnostics);
    folder_.sync();  // A checkpoint vouches for the outputs before it, even if the node fails.
    return write_checkpoint(
        file,
        {to_toml(job_.setup.config), start_hash_, *labels_checksum_, job_.scales, state, history()},
        work);
  });
  folder_.remove_checkpoints_but({file, newest_});
  newest_ = file;
  log_.note(fmt::format("wrote {} at step {}", file.string(), state.step));
}

RunHistory Checkpoints::history() const {
  RunHistory all = earlier_;
  const std::vector<StageCall>& calls = clock_.calls();
  all.calls.insert(all.calls.end(), calls.begin(), calls.end());
  all.loop_ms += clock_.loop_ms();
  all.wall_s += wall_.ms() / 1000;
  return all;
}

}  // namespace gpusim
