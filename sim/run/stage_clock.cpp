#include "sim/run/stage_clock.hpp"

#include <string>
#include <utility>

namespace gpusim {

void StageClock::enter_loop() {
  device_->synchronize();
  loop_watch_ = {};
  loop_edge_ = mark();
}

void StageClock::leave_loop() {
  device_->synchronize();
  loop_ms_ += loop_watch_.ms();
  loop_edge_.reset();
}

void StageClock::add(const char* stage, double ms, std::uint64_t bytes) {
  calls_.push_back({step_, stage, "", ms, bytes, false});
}

const std::vector<StageCall>& StageClock::calls() {
  device_->synchronize();
  while (!pending_.empty()) read_oldest();
  return calls_;
}

std::shared_ptr<Event> StageClock::mark() {
  // Reading costs the host some microseconds, so a short run reads nothing until its end.
  constexpr std::size_t kMostPending = 4096;
  while (pending_.size() > kMostPending && pending_.front().end->reached()) read_oldest();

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
  pending_.push_back({calls_.size(), begin, end});
  calls_.push_back({step_, stage, std::string(variant), 0, bytes, loop_edge_ != nullptr});
}

void StageClock::read_oldest() {
  Pending& oldest = pending_.front();
  calls_[oldest.call].ms = oldest.end->ms_since(*oldest.begin);
  for (std::shared_ptr<Event>* event : {&oldest.begin, &oldest.end}) {
    if (event->use_count() == 1) idle_events_.push_back(std::move(*event));
  }
  pending_.pop_front();
}

}  // namespace gpusim
