#pragma once

#include <vector>

namespace gpusim {

/// Estimates how long a run still takes. Adaptive steps get shorter as structure forms, so it goes
/// by the recent pace and by how that has slowed, not by the mean.
class TimeLeft {
 public:
  /// `fraction` of the run was done after so many seconds. Neither may fall.
  void add(double fraction, double seconds);

  /// As of the last call; 0 until there have been two.
  [[nodiscard]] double seconds() const;

 private:
  struct Point {
    double fraction, seconds;
  };

  [[nodiscard]] double seconds_at(double fraction) const;

  std::vector<Point> points_;  ///< A few hundred at most, and the latest.
};

}  // namespace gpusim
