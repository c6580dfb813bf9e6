#include "io/output/time_left.hpp"

#include <gtest/gtest.h>

namespace gpusim {
namespace {

/// For a run that takes seconds(f) to come as far as f, and is watched from `from` to `to`.
template <class Seconds>
double estimate(double from, double to, Seconds seconds) {
  TimeLeft left;
  for (int i = 0; i <= 5000; ++i) {
    const double fraction = from + (to - from) * i / 5000;
    left.add(fraction, seconds(fraction) - seconds(from));
  }
  return left.seconds();
}

TEST(TimeLeft, IsExactAtASteadyPaceAlsoAfterAResume) {
  const auto steady = [](double f) { return 100 * f; };
  EXPECT_NEAR(estimate(0, 0.3, steady), 70, 1e-6);
  EXPECT_NEAR(estimate(0.6, 0.7, steady), 30, 1e-6);
}

TEST(TimeLeft, AllowsForStepsThatGetShorter) {
  // The mean pace so far would give 25 s.
  EXPECT_NEAR(estimate(0, 0.5, [](double f) { return 100 * f * f; }), 75, 1);
}

TEST(TimeLeft, ForgetsASlowStart) {
  EXPECT_NEAR(estimate(0, 0.5, [](double f) { return f < 0.1 ? 500 * f : 49 + 10 * f; }), 5, 1e-6);
}

}  // namespace
}  // namespace gpusim
