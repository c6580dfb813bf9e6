#include "sim/drivers/batch/sweep_overwrite.hpp"

#include <fmt/format.h>

#include "io/checkpoint/folder_lock.hpp"
#include "io/output/output_folder.hpp"
#include "sim/drivers/batch/sweep_inputs.hpp"
#include "sim/drivers/batch/workers.hpp"
#include "sim/engine/job.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;

bool holds_run(const Sweep& sweep, std::int64_t index) {
  return fs::is_directory(sweep.folder(index)) &&
         OutputFolder(sweep.folder(index), true, {}).holds_whole_file();
}

void check_member(const Sweep& sweep, std::int64_t index, const SweepInputs& inputs) {
  inputs.require_safe_to_overwrite(sweep.folder(index));
  std::optional<Config> member;
  try {
    member = sweep.member(index);
  } catch (const InputError&) {
    // Among all combinations, some may have keys that do not go together. They never run.
    if (holds_run(sweep, index)) throw;
    return;
  }
  std::ostream silence(nullptr);
  const Log quiet(silence);
  const Job job = prepare_job(*member, Purpose::run, quiet);
  static_cast<void>(OutputFolder(sweep.folder(index), true, {}));
  check_particles(job.plan, job.source.get(), quiet);
}

}  // namespace

void check_overwrite(const Sweep& sweep) {
  bool has_run = false;
  for (std::int64_t index = 0; index < sweep.size() && !has_run; ++index) {
    has_run = holds_run(sweep, index);
  }
  if (!has_run) return;
  in_own_process([&] {
    const SweepInputs inputs(sweep);
    for (std::int64_t index = 0; index < sweep.size(); ++index) {
      try {
        check_member(sweep, index, inputs);
      } catch (const InputError& fault) {
        throw InputError(fmt::format("member {}: {}; nothing was removed", index, fault.what()));
      }
    }
  });
}

void clear_members(const Sweep& sweep) {
  for (std::int64_t index = 0; index < sweep.size(); ++index) {
    if (holds_run(sweep, index)) lock_folder(sweep.folder(index));
  }
  for (std::int64_t index = 0; index < sweep.size(); ++index) {
    if (!holds_run(sweep, index)) continue;
    const auto lock = lock_folder(sweep.folder(index));
    OutputFolder(sweep.folder(index), true, {}).begin({});
    fs::remove(sweep.folder(index) / "config.toml");
  }
}

}  // namespace gpusim
