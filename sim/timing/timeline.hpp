#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <vector>

#include "io/config/config.hpp"
#include "kernels/backend/mpi/ranks.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

/// When each call of this process ran, for output.trace. Of a long run it keeps the first calls and
/// the last.
class Timeline {
 public:
  static constexpr std::int64_t kMostCalls = 100'000;  ///< Of all the ranks together.

  /// Throws InputError if the trace would replace another program's. Its times count from the start
  /// of `wall`.
  Timeline(const OutputConfig& output, StageClock& clock, const Stopwatch& wall,
           const Ranks& ranks);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline() { clock_.show_calls_to(nullptr); }

  /// Writes the calls that the clock has handed on, if the config asks. It is collective.
  void write() const;

 private:
  struct Span {
    StageCall call;
    double start_ms;
  };

  void add(const StageCall& call);

  std::filesystem::path file_;  ///< Empty if none is wanted.
  StageClock& clock_;
  Ranks ranks_;
  std::vector<Span> first_;
  std::deque<Span> last_;
  std::int64_t left_out_ = 0;
  double clock_start_ms_;
  double host_free_ms_ = 0, device_free_ms_ = 0;
};

}  // namespace gpusim
