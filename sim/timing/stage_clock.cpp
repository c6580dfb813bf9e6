#include "sim/timing/stage_clock.hpp"

#include <algorithm>
#include <string>

#include "kernels/ranks/exchange_buffer.hpp"

namespace gpusim {

void StageClock::enter_loop() {
  if (loop_edge_) return;
  device_->synchronize();
  take_waiting_ms();
  loop_watch_ = {};
  queued_ms_ = elapsed_ms();
  loop_edge_ = mark();
}

void StageClock::leave_loop() {
  if (!loop_edge_) return;
  device_->synchronize();
  loop_ms_ += loop_watch_.ms();
  loop_edge_.reset();
}

void StageClock::add(const char* stage, double ms, std::uint64_t bytes) {
  add_on_host(stage, -INFINITY, ms, bytes);
}

void StageClock::add_multiply_adds(std::uint64_t count) {
  if (!is_within_stage_) calls_.back().multiply_adds = static_cast<double>(count);
}

void StageClock::prepare_to_fetch() {
  if (count_ring_.size() == 0) count_ring_ = {*device_, 1024, MemorySpace::staging};
}

void StageClock::fetch_multiply_adds(const std::uint64_t* count) {
  if (is_within_stage_) return;
  std::uint64_t* place = count_ring_.data() + counts_fetched_++ % count_ring_.size();
  device_->copy(place, count, sizeof *count);
  pending_.back().multiply_adds = place;
  // The device is busy with the stage that it counts, so reading the earlier ones costs nothing.
  for (int i = 0; i < 32 && pending_.size() > 1 && pending_[1].end->reached(); ++i) read_oldest();
  if (counts_fetched_ % count_ring_.size() == 0) calls();  // Before the ring is used again.
}

void StageClock::add_on_host(const char* stage, double start_ms, double ms, std::uint64_t bytes) {
  const double exchanges_ms = add_exchanges(true, start_ms);
  calls_.push_back({step_, stage, "", ms - exchanges_ms, bytes, false, true, start_ms});
}

double StageClock::add_exchanges(bool is_on_host, double queued_ms) {
  const std::size_t first = calls_.size();
  double total_ms = 0;
  if (loop_edge_) note_waiting(*device_);
  for (const ExchangeNote& note : device_->take_exchanges()) {
    if (!loop_edge_ && note.stage == kWaitStage) continue;  // It may have been before the stage.
    auto call =
        std::ranges::find(calls_.begin() + first, calls_.end(), note.stage, &StageCall::stage);
    if (call == calls_.end()) {
      call = calls_.insert(
          call, {step_, note.stage, "", 0, 0, loop_edge_ != nullptr, is_on_host, queued_ms});
    }
    call->ms += note.ms;
    call->bytes += note.bytes_sent;
    total_ms += note.ms;
  }
  return total_ms;
}

const std::vector<StageCall>& StageClock::calls() {
  device_->synchronize();
  while (!pending_.empty()) read_oldest();
  return calls_;
}

void StageClock::flush() {
  calls();
  hand_on_read_calls();
}

void StageClock::hand_on_read_calls() {
  if (!sink_) return;
  const std::size_t read = pending_.empty() ? calls_.size() : pending_.front().call;
  for (std::size_t call = 0; call < read; ++call) {
    sink_(calls_[call]);
    if (viewer_) viewer_(calls_[call]);
  }
  calls_.erase(calls_.begin(), calls_.begin() + static_cast<std::ptrdiff_t>(read));
  for (Pending& pending : pending_) pending.call -= read;
}

std::shared_ptr<Event> StageClock::mark() {
  // Reading costs the host some microseconds, so a short run reads nothing until its end.
  constexpr std::size_t kMostPending = 4096;
  // The next stage's end comes after the copy of a count too.
  while (pending_.size() > kMostPending && pending_[1].end->reached()) read_oldest();
  if (!pending_.empty() && pending_.front().call > kMostPending) hand_on_read_calls();

  std::shared_ptr<Event> event;
  if (idle_events_.empty()) {
    event = device_->make_event();
  } else {
    event = std::move(idle_events_.back());
    idle_events_.pop_back();
  }
  event->record();
  return event;
}

void StageClock::add_pending(const char* stage, std::string_view variant, std::uint64_t bytes,
                             const std::shared_ptr<Event>& begin) {
  const std::shared_ptr<Event> end = mark();
  if (loop_edge_) loop_edge_ = end;
  const double exchanges_ms = add_exchanges(false, queued_ms_);
  pending_.push_back({calls_.size(), begin, end});
  calls_.push_back({step_, stage, std::string(variant), -exchanges_ms, bytes, loop_edge_ != nullptr,
                    false, queued_ms_});
}

void StageClock::read_oldest() {
  Pending& oldest = pending_.front();
  double& ms = calls_[oldest.call].ms;
  ms = std::max(ms + oldest.end->ms_since(*oldest.begin), 0.0);
  if (oldest.multiply_adds != nullptr)
    calls_[oldest.call].multiply_adds = static_cast<double>(*oldest.multiply_adds);
  for (std::shared_ptr<Event>* event : {&oldest.begin, &oldest.end}) {
    if (event->use_count() == 1) idle_events_.push_back(std::move(*event));
  }
  pending_.pop_front();
}

}  // namespace gpusim
