#include "sim/timing/timing_history.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "io/checkpoint/entries.hpp"

namespace gpusim {

GPUSIM_ENTRIES(StageCall, step, stage, variant, ms, bytes, in_loop, multiply_adds)
GPUSIM_ENTRIES(StageSpread, stage, in_loop, least_ms, mean_ms, greatest_ms, mean_bytes)
GPUSIM_ENTRIES(StepCost, step, ms, bytes, multiply_adds, stage_ms_so_far)
GPUSIM_ENTRIES(StageTotals::Stage, total, calls, sample_ms)
GPUSIM_ENTRIES(StageTotals, stages, step_sample)

namespace {

/// One rank's, as plain bytes.
struct StageTotal {
  std::array<char, 32> stage{};
  bool in_loop = false;
  int rank = 0;
  double ms = 0;
  double bytes = 0;
};

/// Adds to `spreads` how the totals of each rank's `calls` compare. It is collective.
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

}  // namespace

TimingHistory::TimingHistory(StageClock& clock, const Stopwatch& wall, const Ranks& ranks,
                             RunFiles* files, const Log& log)
    : clock_(clock), wall_(wall), ranks_(ranks) {
  if (files != nullptr && ranks.is_first()) rows_.emplace(*files, log);
  clock.hand_calls_to([this](const StageCall& call) {
    of_this_process_.add(call);
    add(call);
  });
}

void TimingHistory::add(const StageCall& call) {
  totals_.add(call);
  if (rows_) rows_->add(call);
}

void TimingHistory::load(const Entries& entries) {
  load_entry(entries, "loop_ms", earlier_.loop_ms);
  load_entry(entries, "wall_s", earlier_.wall_s);
  load_entry(entries, "spreads", earlier_.spreads);
  load_entry(entries, "totals", totals_);
  if (rows_) rows_->go_on_from(entries.value("file_bytes", std::uint64_t{0}));
  // The entries may hold calls that are not yet in the file.
  for (const StageCall& call : load_items<StageCall>(entries, "calls")) add(call);
}

Entries TimingHistory::save() {
  TimingReport now;
  fill_in(now);
  return {{"loop_ms", now.loop_ms},
          {"wall_s", now.wall_s},
          {"spreads", now.spreads},
          {"totals", totals_},
          {"file_bytes", file_bytes_}};
}

void TimingHistory::fill_in(TimingReport& report) {
  clock_.flush();
  if (rows_) file_bytes_ = rows_->flush();
  std::vector<StageCall> own;
  StageCall work{.stage = kOwnWork, .variant = "", .in_loop = true};
  for (const StageTotals::Stage& stage : of_this_process_.stages) {
    own.push_back(stage.total);
    if (stage.total.in_loop && !is_exchange(stage.total.stage)) work.ms += stage.total.ms;
  }
  own.push_back(work);
  report.spreads = earlier_.spreads;
  add_spreads(ranks_, own, report.spreads);
  report.totals = std::make_shared<const StageTotals>(totals_);
  report.loop_ms = earlier_.loop_ms + clock_.loop_ms();
  report.wall_s = earlier_.wall_s + wall_.ms() / 1000;
}

}  // namespace gpusim
