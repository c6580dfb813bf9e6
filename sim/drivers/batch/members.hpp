#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "io/output/sweep_table.hpp"
#include "sim/drivers/commands/commands.hpp"

namespace gpusim {

/// How a member of a sweep fared. It is plain bytes, which processes can share.
struct MemberOutcome {
  enum class State { untried, running, done, stopped, failed };

  State state = State::untried;
  std::array<char, 1000> error{};

  void fail(std::string_view why);
};

/// Runs or resumes one member, whose number then begins each line of the log. A failure goes into
/// `outcome`. Returns false if that may have left this process's device unusable.
bool run_member(const Sweep& sweep, std::int64_t index, Earlier earlier, MemberOutcome& outcome,
                const Log& log);

/// From the members' folders, and from `outcomes` unless that is empty.
SweepTable tabulate(const Sweep& sweep, std::span<const MemberOutcome> outcomes);

}  // namespace gpusim
