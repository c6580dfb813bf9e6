#include "sim/timing/stage_spread.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>

namespace gpusim {
namespace {

/// One rank's, as plain bytes.
struct StageTotal {
  std::array<char, 32> stage{};
  bool in_loop = false;
  int rank = 0;
  double ms = 0;
  double bytes = 0;
};

}  // namespace

void add_spreads(const Ranks& ranks, const std::vector<StageCall>& calls,
                 std::vector<StageSpread>& spreads) {
  std::vector<StageTotal> own;
  for (const StageCall& call : calls) {
    auto total = std::ranges::find_if(own, [&](const StageTotal& each) {
      return each.stage.data() == call.stage && each.in_loop == call.in_loop;
    });
    if (total == own.end()) {
      total = own.insert(total, {.in_loop = call.in_loop, .rank = ranks.rank});
      call.stage.copy(total->stage.data(), total->stage.size() - 1);
    }
    total->ms += call.ms;
    total->bytes += static_cast<double>(call.bytes);
  }

  // A rank that never ran a stage took no time for it.
  std::map<std::pair<std::string, bool>, std::vector<StageTotal>> of_ranks;
  for (const StageTotal& total : ranks.join(own)) {
    of_ranks.try_emplace({total.stage.data(), total.in_loop}, ranks.count)
        .first->second[total.rank] = total;
  }
  for (const auto& [key, totals] : of_ranks) {
    const std::string& stage = key.first;
    const bool in_loop = key.second;
    auto spread = std::ranges::find_if(spreads, [&](const StageSpread& each) {
      return each.stage == stage && each.in_loop == in_loop;
    });
    if (spread == spreads.end()) spread = spreads.insert(spread, {stage, in_loop});
    const auto [least, greatest] = std::ranges::minmax(totals, {}, &StageTotal::ms);
    spread->least_ms += least.ms;
    spread->greatest_ms += greatest.ms;
    for (const StageTotal& total : totals) {
      spread->mean_ms += total.ms / ranks.count;
      spread->mean_bytes += total.bytes / ranks.count;
    }
  }
}

}  // namespace gpusim
