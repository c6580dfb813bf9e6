#include "sim/timing/timeline.hpp"

#include <algorithm>

#include "io/input/fault.hpp"
#include "io/output/trace_file.hpp"

namespace gpusim {

Timeline::Timeline(const OutputConfig& output, StageClock& clock, const Stopwatch& wall,
                   const Ranks& ranks)
    : clock_(clock), ranks_(ranks), clock_start_ms_(wall.ms() - clock.elapsed_ms()) {
  if (!output.trace) return;
  file_ = output.dir / kTraceName;
  if (std::filesystem::exists(file_) && !is_own_trace(file_)) {
    refuse("output.trace: {} is not gpusim's; move it, or choose another output.dir",
           file_.string());
  }
  clock.show_calls_to([this](const StageCall& call) { add(call); });
}

void Timeline::add(const StageCall& call) {
  // Each does its work in order, as soon as it has it.
  double& free_ms = call.is_on_host ? host_free_ms_ : device_free_ms_;
  const Span span{call, std::max(clock_start_ms_ + call.queued_ms, free_ms)};
  free_ms = span.start_ms + call.ms;

  const std::int64_t half = std::max<std::int64_t>(kMostCalls / 2 / ranks_.count, 1);
  if (std::ssize(first_) < half) return first_.push_back(span);
  last_.push_back(span);
  if (std::ssize(last_) <= half) return;
  last_.pop_front();
  ++left_out_;
}

void Timeline::write() const {
  if (file_.empty()) return;
  ranks_.check_in();  // So that all read their clocks at once.
  const double now_ms = clock_start_ms_ + clock_.elapsed_ms();
  const double shift_ms = std::ranges::max(ranks_.join(std::vector{now_ms})) - now_ms;

  const int rank = ranks_.rank;
  std::string events = trace_tracks(rank);
  const auto time_of = [&](const Span& span) { return span.start_ms + shift_ms; };
  for (const Span& span : first_) events += trace_event(rank, span.call, time_of(span));
  if (left_out_ > 0) events += trace_gap(rank, left_out_, time_of(last_.front()));
  for (const Span& span : last_) events += trace_event(rank, span.call, time_of(span));

  std::vector<std::vector<char>> to_ranks(ranks_.count);
  to_ranks.front().assign(events.begin(), events.end());
  const std::vector<std::vector<char>> of_ranks = ranks_.deliver(std::move(to_ranks));
  if (ranks_.is_first()) write_trace(file_, of_ranks);
}

}  // namespace gpusim
