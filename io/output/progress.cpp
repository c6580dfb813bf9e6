#include "io/output/progress.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include <fmt/format.h>

namespace gpusim {
namespace {

using namespace std::chrono_literals;

constexpr auto bar_interval = 100ms;
constexpr auto log_interval = 60s;
constexpr std::int64_t bar_width = 20;
constexpr std::string_view erase_line = "\r\033[K";

std::string clock_time(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Progress::Progress(std::ostream& stream, bool is_terminal, std::int64_t steps, bool comoving)
    : stream_(&stream), is_terminal_(is_terminal), steps_(steps), comoving_(comoving) {}

void Progress::update(std::int64_t steps_done, double time) {
  if (steps_ <= 0) return;
  steps_done = std::min(steps_done, steps_);
  update(steps_done, time, static_cast<double>(steps_done) / static_cast<double>(steps_));
}

void Progress::update(std::int64_t steps_done, double time, double fraction) {
  if (!(fraction > 0)) return;
  const Clock::time_point now = Clock::now();
  time_left_.add(fraction, std::chrono::duration<double>(now - started_).count());
  const auto tenth = static_cast<std::int64_t>(10 * fraction);
  const bool due = is_terminal_ ? !bar_is_shown_ || now - last_shown_ >= bar_interval
                                : now - last_shown_ >= log_interval;
  if (!due && tenth == last_tenth_) return;
  last_shown_ = now;
  last_tenth_ = tenth;

  const double left = time_left_.seconds();
  const double first_guess =
      std::chrono::duration<double>(now - started_).count() * (1 - fraction) / fraction;
  const std::string status = fmt::format(
      "step {}{}  {} = {:.6g}  {} left", steps_done, steps_ > 0 ? fmt::format("/{}", steps_) : "",
      comoving_ ? 'a' : 't', time, clock_time(left > 0 ? left : first_guess));
  if (is_terminal_) {
    const std::string filled(static_cast<std::size_t>(bar_width * fraction), '#');
    *stream_ << fmt::format("{}[{:<{}}] {}", erase_line, filled, bar_width, status) << std::flush;
    bar_is_shown_ = true;
  } else {
    *stream_ << status << '\n' << std::flush;
  }
}

void Progress::clear() {
  if (bar_is_shown_) *stream_ << erase_line << std::flush;
  bar_is_shown_ = false;
}

}  // namespace gpusim
