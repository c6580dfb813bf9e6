#include "sim/drivers/bench/winners.hpp"

#include <gtest/gtest.h>

#include "sim/drivers/bench/rounds.hpp"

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

TEST(Winners, AnOrderIsJudgedUnderTheWinningLayout) {
  std::vector steps{step_row("morton", 11, 0), step_row("tiles", 10, 0), step_row("morton", 8, 0),
                    step_row("tiles", 9, 0)};
  steps[2].group = steps[3].group = "aos";
  std::vector orders{step_row("morton", 11, 0), step_row("tiles", 10, 0)};
  judge_under(*mark_winner(steps, "walk", "tiles", 0.02), steps, orders);
  EXPECT_TRUE(orders[0].winner && !orders[1].winner);
  EXPECT_EQ(orders[1].step_ms, 9);
}

// Timed one after the other, the faster row would have had all of the busy spell, and lost.
TEST(Rounds, ABusySpellDoesNotPickTheWinner) {
  std::vector<Timing> rounds[2];
  int visits = 0;
  const int count = in_rounds({.seconds = 0}, 2, [&](const std::vector<std::size_t>& order) {
    for (const std::size_t row : order)
      rounds[row].push_back({(visits++ < 2 ? 3 : 1) * (row == 0 ? 10.0 : 12.0)});
    return false;
  });
  EXPECT_EQ(count, 3);
  EXPECT_EQ(pooled(rounds[0]).median_ms, 10);
  EXPECT_EQ(pooled(rounds[1]).median_ms, 12);
  EXPECT_GT(pooled(rounds[0]).noise(), 0.1);
}

}  // namespace
}  // namespace gpusim
