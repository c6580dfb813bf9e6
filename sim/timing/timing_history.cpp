#include "sim/timing/timing_history.hpp"

#include "sim/timing/stage_spread.hpp"
#include "sim/timing/timing_entries.hpp"

namespace gpusim {

TimingHistory::TimingHistory(StageClock& clock, const Stopwatch& wall, const Ranks& ranks,
                             RunFiles* files, const Log& log)
    : clock_(clock),
      wall_(wall),
      ranks_(ranks),
      files_(ranks.is_first() ? files : nullptr),
      log_(log) {
  clock.hand_calls_to([this](const StageCall& call) {
    of_this_process_.add(call);
    add(call);
  });
}

void TimingHistory::add(const StageCall& call) {
  totals_.add(call);
  if (files_ == nullptr) return;
  table_.append(timings_line(call));
  if (table_.is_buffer_full()) table_.flush(*files_, log_);
}

void TimingHistory::load(const Entries& entries) {
  load_entry(entries, "loop_ms", earlier_.loop_ms);
  load_entry(entries, "wall_s", earlier_.wall_s);
  load_entry(entries, "spreads", earlier_.spreads);
  load_entry(entries, "totals", totals_);
  table_.go_on_from(entries.value("file_bytes", std::uint64_t{0}));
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
          {"file_bytes", table_.size()}};
}

void TimingHistory::fill_in(TimingReport& report) {
  clock_.flush();
  if (files_ != nullptr) table_.flush(*files_, log_);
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
