#include "sim/batch/checkpoints.hpp"

#include <fmt/format.h>

#include "sim/ranks/stage_spread.hpp"

namespace gpusim {

void Checkpoints::start_from(const Checkpoint& checkpoint) {
  start_hash_ = checkpoint.start_hash;
  labels_hash_ = checkpoint.labels_hash;
  earlier_ = checkpoint.history;
  newest_ = checkpoint.path;
}

void Checkpoints::save(const RunState& state, Workspace& work) {
  const std::filesystem::path file = folder_.checkpoint(state.step);
  clock_.time_on_host("checkpoint", [&] {
    if (!labels_hash_) labels_hash_ = labels_hash(job_.setup);
    if (job_.setup.ranks.is_first()) {
      write_diagnostics(folder_.diagnostics(), state.diagnostics);
      folder_.sync();  // A checkpoint vouches for the outputs before it, even if the node fails.
    }
    return write_checkpoint(file,
                            {to_toml(job_.setup.config), start_hash_, *labels_hash_, job_.scales,
                             state, history(), job_.problem.count},
                            job_.setup, work);
  });
  if (job_.setup.ranks.is_first()) folder_.remove_checkpoints_but({file, newest_});
  newest_ = file;
  log_.note(fmt::format("wrote {} at step {}", file.string(), state.step));
}

RunHistory Checkpoints::history() const {
  RunHistory all = earlier_;
  const std::vector<StageCall>& calls = clock_.calls();
  all.calls.insert(all.calls.end(), calls.begin(), calls.end());
  add_spreads(job_.setup.ranks, calls, all.spreads);
  all.loop_ms += clock_.loop_ms();
  all.wall_s += wall_.ms() / 1000;
  return all;
}

}  // namespace gpusim
