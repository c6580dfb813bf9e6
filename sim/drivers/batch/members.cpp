#include "sim/drivers/batch/members.hpp"

#include <sstream>
#include <utility>

#include <fmt/format.h>

#include "io/error.hpp"
#include "io/output/output_folder.hpp"
#include "sim/drivers/batch/member_folders.hpp"

namespace gpusim {
namespace {

using State = MemberOutcome::State;

/// Passes whole lines on, each in one write, so that those of several workers do not mix.
class PrefixedLines final : public std::stringbuf {
 public:
  PrefixedLines(std::ostream& target, std::string prefix)
      : target_(&target), prefix_(std::move(prefix)) {}

 private:
  int sync() override {
    std::istringstream lines(str());
    str({});
    for (std::string line; std::getline(lines, line);)
      *target_ << prefix_ + line + '\n' << std::flush;
    return 0;
  }

  std::ostream* target_;
  std::string prefix_;
};

/// Returns whether the run in the folder has the member's end time.
bool require_own_run(const Sweep& sweep, std::int64_t index, const OutputFolder& folder) {
  const std::optional<Config> written = config_in(folder.path());
  if (!written && !folder.is_finished()) return true;
  if (!written) throw InputError(folder.path().string() + " has no config.toml that gpusim wrote");
  const MemberDifference difference = compare_member(sweep, index, folder.path(), *written);
  if (difference.is_none()) return !difference.ends_later;
  throw InputError(folder.path().string() + ' ' + difference.describe());
}

void fill_in_from_folder(const Sweep& sweep, std::int64_t index, bool was_just_run, SweepRow& row) {
  const OutputFolder folder(sweep.member(index).output.dir, true, {});
  if ((was_just_run || require_own_run(sweep, index, folder)) && folder.is_finished()) {
    row.totals = read_run_totals(folder.path());
    row.status = row.totals->failed_checks.empty() ? "done" : "check_failed";
  } else {
    row.status = folder.holds_whole_file() ? "unfinished" : "waiting";
  }
}

}  // namespace

void MemberOutcome::fail(std::string_view why) {
  state = State::failed;
  error = {};
  why.copy(error.data(), error.size() - 1);
}

bool run_member(const Sweep& sweep, std::int64_t index, Earlier earlier, MemberOutcome& outcome,
                const Log& log) {
  PrefixedLines lines(log.stream(), fmt::format("member {}: ", index));
  std::ostream stream(&lines);
  const Log own_log(stream);
  outcome.state = State::running;
  try {
    if (earlier == Earlier::resume) require_own_folder(sweep, index);
    std::ostream silence(nullptr);
    const Config member =
        earlier == Earlier::resume ? member_to_resume(sweep, index) : sweep.member(index);
    const Status status = run_command(member, earlier, silence, own_log);
    outcome.state = status == Status::stopped ? State::stopped : State::done;
    if (status == Status::done) own_log.note("done");
    return true;
  } catch (const std::exception& fault) {
    outcome.fail(fault.what());
    own_log.note(fmt::format("error: {}", fault.what()));
    return dynamic_cast<const InputError*>(&fault) != nullptr;
  }
}

SweepTable tabulate(const Sweep& sweep, std::span<const MemberOutcome> outcomes) {
  SweepTable table{sweep.keys(), std::vector<SweepRow>(sweep.size())};
  for (std::int64_t index = 0; index < sweep.size(); ++index) {
    SweepRow& row = table.rows[index];
    row.values = sweep.values(index);
    row.status = "failed";
    if (!outcomes.empty() && outcomes[index].state == State::failed) {
      row.error = outcomes[index].error.data();
      continue;
    }
    try {
      fill_in_from_folder(sweep, index, !outcomes.empty() && outcomes[index].state == State::done,
                          row);
    } catch (const std::exception& fault) {
      row.error = fault.what();
    }
  }
  return table;
}

}  // namespace gpusim
