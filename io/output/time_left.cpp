#include "io/output/time_left.hpp"

#include <algorithm>

namespace gpusim {

void TimeLeft::add(double fraction, double seconds) {
  if (!points_.empty() && fraction <= points_.back().fraction) return;
  const std::size_t size = points_.size();
  const bool is_crowded = size >= 2 && points_[size - 1].fraction - points_[size - 2].fraction <
                                           (fraction - points_[0].fraction) / 32;
  if (is_crowded) points_.pop_back();
  points_.push_back({fraction, seconds});
}

double TimeLeft::seconds_at(double fraction) const {
  const auto after = std::ranges::lower_bound(points_.begin() + 1, points_.end() - 1, fraction, {},
                                              &Point::fraction);
  const Point& before = after[-1];
  return before.seconds + (after->seconds - before.seconds) * (fraction - before.fraction) /
                              (after->fraction - before.fraction);
}

double TimeLeft::seconds() const {
  if (points_.size() < 2) return 0;
  const auto [done, now] = points_.back();
  const double quarter = (done - points_[0].fraction) / 4;
  const double pace = (now - seconds_at(done - quarter)) / quarter;
  const double earlier = (seconds_at(done - quarter) - seconds_at(done - 2 * quarter)) / quarter;
  // A pace that has slowed goes on slowing, but to no more than three times the present one.
  const double left = 1 - done;
  const double slowing = std::max(pace - earlier, 0.0) / quarter;
  return left * (pace + std::min(slowing * (quarter + left) / 2, pace));
}

}  // namespace gpusim
