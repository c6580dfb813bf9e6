#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "io/output/timing_report.hpp"
#include "kernels/backend/buffer.hpp"

namespace gpusim {

class Stopwatch {
 public:
  [[nodiscard]] double ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - started_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point started_ = Clock::now();
};

/// Times stages with the device's events, which it reads only once they have been reached. The
/// `work` of a stage may return the bytes that it had to move. Exchanges with other ranks in the
/// course of it become stages of their own, and their time is taken off its.
class StageClock {
 public:
  explicit StageClock(Device& device) : device_(&device) {}

  void set_step(std::int64_t step) { step_ = step; }

  /// Runs, untimed, before each stage outside the loop.
  void before_each_stage(std::function<void()> prepare) { prepare_ = std::move(prepare); }

  /// Between these, stages count towards loop_ms, and each starts where the one before it ended.
  /// Both wait for the device, unless the clock is on that side of the loop already.
  void enter_loop();
  void leave_loop();

  template <class Work>
  void time(const char* stage, std::string_view variant, Work work) {
    if (is_within_stage_) return static_cast<void>(work());
    const Range range(*device_, stage);
    if (prepare_ && !loop_edge_) prepare_();
    if (!loop_edge_) queued_ms_ = elapsed_ms();
    const std::shared_ptr<Event> begin = loop_edge_ ? loop_edge_ : mark();
    const std::uint64_t bytes = bytes_moved_by(work);
    add_pending(stage, variant, bytes, begin);
  }

  /// The stages within `work` are not timed apart.
  template <class Work>
  void time_as_one(const char* stage, Work work) {
    time(stage, "", [&] {
      is_within_stage_ = true;
      work();
      is_within_stage_ = false;
    });
  }

  /// For work that the host does while the device may be busy with something else.
  template <class Work>
  void time_on_host(const char* stage, Work work) {
    const Range range(*device_, stage);
    const double start_ms = elapsed_ms();
    const std::uint64_t bytes = bytes_moved_by(work);
    add_on_host(stage, start_ms, elapsed_ms() - start_ms, bytes);
  }

  void add(const char* stage, double ms, std::uint64_t bytes = 0);

  /// These give the arithmetic of the stage that was last timed. The second does not wait for the
  /// device, which has the count; the third must have been called before the loop.
  void add_multiply_adds(std::uint64_t count);
  void fetch_multiply_adds(const std::uint64_t* count);
  void prepare_to_fetch();

  /// Since the clock was made.
  [[nodiscard]] double elapsed_ms() const { return watch_.ms(); }

  [[nodiscard]] double loop_ms() const { return loop_ms_; }

  /// Those that have not been handed on. It waits for the device.
  const std::vector<StageCall>& calls();

  /// From now on the clock keeps only its latest few thousand calls, and hands the others on in
  /// their order.
  void hand_calls_to(std::function<void(const StageCall&)> sink) { sink_ = std::move(sink); }

  /// It sees each call as that is handed on.
  void show_calls_to(std::function<void(const StageCall&)> viewer) { viewer_ = std::move(viewer); }

  /// Hands them all on. It waits for the device.
  void flush();

 private:
  class Range {
   public:
    Range(Device& device, const char* name) : device_(&device) { device.push_range(name); }
    Range(const Range&) = delete;
    Range& operator=(const Range&) = delete;
    ~Range() { device_->pop_range(); }

   private:
    Device* device_;
  };

  struct Pending {
    std::size_t call;
    std::shared_ptr<Event> begin, end;
    const std::uint64_t* multiply_adds = nullptr;  ///< In the ring.
  };

  template <class Work>
  static std::uint64_t bytes_moved_by(Work& work) {
    if constexpr (std::is_void_v<decltype(work())>) {
      work();
      return 0;
    } else {
      return work();
    }
  }

  /// Returns the time of those since the last call.
  double add_exchanges(bool is_on_host, double queued_ms);
  void add_on_host(const char* stage, double start_ms, double ms, std::uint64_t bytes);
  std::shared_ptr<Event> mark();
  void add_pending(const char* stage, std::string_view variant, std::uint64_t bytes,
                   const std::shared_ptr<Event>& begin);
  void read_oldest();
  void hand_on_read_calls();

  Device* device_;
  std::function<void()> prepare_;
  std::function<void(const StageCall&)> sink_, viewer_;
  std::int64_t step_ = 0;
  bool is_within_stage_ = false;
  std::vector<StageCall> calls_;
  std::deque<Pending> pending_;
  std::vector<std::shared_ptr<Event>> idle_events_;
  std::shared_ptr<Event> loop_edge_;  ///< The end of the last stage; null outside the loop.
  Buffer<std::uint64_t> count_ring_;
  std::int64_t counts_fetched_ = 0;
  Stopwatch loop_watch_;
  double loop_ms_ = 0;
  Stopwatch watch_;
  double queued_ms_ = 0;  ///< When the loop began, or outside it, the latest stage.
};

}  // namespace gpusim
