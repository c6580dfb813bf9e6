#include "sim/plan/schedule.hpp"

#include <algorithm>
#include <random>

#include <gtest/gtest.h>

#include "io/checkpoint/entries.hpp"

namespace gpusim {
namespace {

TEST(Schedule, HasEveryEvenStepAndEveryOutputTime) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 50; ++trial) {
    const std::int64_t steps = 1 + random() % 40;
    std::vector<double> expected;
    for (std::int64_t step = 0; step <= steps; ++step)
      expected.push_back(1 + 2.0 * static_cast<double>(step) / static_cast<double>(steps));
    std::vector<double> outputs{expected[random() % steps] * (1 + 1e-12)};  // Splits nothing.
    for (int i = 0; i < trial % 7; ++i) {
      outputs.push_back(std::uniform_real_distribution(1.0, 3.0)(random));
      expected.push_back(outputs.back());
    }
    std::ranges::sort(outputs);
    std::ranges::sort(expected);

    const Schedule schedule({.start = 1, .end = 3, .steps = steps, .accuracy = {}}, outputs);
    ASSERT_EQ(schedule.steps() + 1, std::ssize(expected));
    for (std::int64_t step = 0; step <= schedule.steps(); ++step)
      EXPECT_DOUBLE_EQ(schedule.time(step), expected[step]);
    ASSERT_EQ(schedule.outputs().size(), outputs.size() + 1);
    for (const auto& [step, time] : schedule.outputs())
      EXPECT_NEAR(schedule.time(step), time, 1e-11);
  }
}

TEST(EvenSample, StaysBoundedAndSpreadThroughItsEntries) {
  EvenSample<int> sample{8};
  for (int item = 0; item < 1000; ++item) {
    sample.add(item);
    sample = Entries(sample).get<EvenSample<int>>();
    const std::vector<int> items = sample.items();
    ASSERT_EQ(std::ssize(sample.kept), std::min(item + 1, 8));
    ASSERT_EQ(items.front(), 0);
    ASSERT_EQ(items.back(), item);
    for (std::size_t i = 1; i < items.size(); ++i) {
      ASSERT_GT(items[i], items[i - 1]);
      ASSERT_LE(items[i] - items[i - 1], std::max(1, item / 4));
    }
  }
}

}  // namespace
}  // namespace gpusim
