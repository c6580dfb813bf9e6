#include "sim/drivers/bench/winners.hpp"

#include <gtest/gtest.h>

namespace gpusim {
namespace {

BenchRow step_row(const char* name, double ms, double noise_ms) {
  return {.group = "walk", .name = name, .step_ms = ms, .step_noise_ms = noise_ms};
}

TEST(Effort, GoesOnUntilTheNoiseIsLowOrTheTimeIsUp) {
  const Effort effort{.noise = 0.01, .seconds = 1};
  const Timing noisy = summarise({10, 12, 9, 11, 10}, 0),
               quiet = summarise({10, 10.01, 10, 10.02, 10}, 0);
  EXPECT_FALSE(effort.is_enough(noisy, 999));
  EXPECT_TRUE(effort.is_enough(noisy, 1000));
  EXPECT_TRUE(effort.is_enough(quiet, 0));
}

TEST(Winners, ARowMustLeadByTheNoiseAndByTheMargin) {
  EXPECT_TRUE(is_faster({9.7, 0.1}, {10, 0.1}));
  EXPECT_FALSE(is_faster({9.7, 0.3}, {10, 0.1}));
  EXPECT_FALSE(is_faster({9.9, 0}, {10, 0}));
  EXPECT_FALSE(is_faster({10, 0}, {9, 0}));
}

TEST(Winners, ATieGoesToTheConfigsVariant) {
  std::vector rows{step_row("a", 10, 0.3), step_row("own", 10.4, 0.3), step_row("c", 12, 0.3)};
  EXPECT_EQ(mark_winner(rows, "walk", "own", 0.02), &rows[1]);
  EXPECT_TRUE(rows[0].tie && rows[1].tie && !rows[2].tie);
  EXPECT_FALSE(rows[0].winner);
}

TEST(Winners, AClearLeadIsNoTie) {
  std::vector rows{step_row("own", 10.4, 0.01), step_row("b", 10, 0.01), step_row("c", 0, 0)};
  rows[2].skipped = "needs a GPU";
  EXPECT_EQ(mark_winner(rows, "walk", "own", 0.02), &rows[1]);
  EXPECT_TRUE(std::ranges::none_of(rows, &BenchRow::tie));
}

}  // namespace
}  // namespace gpusim
