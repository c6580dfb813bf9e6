#include "sim/drivers/bench/rounds.hpp"

#include <numeric>
#include <random>

#include "io/output/noise.hpp"
#include "sim/timing/stage_clock.hpp"

namespace gpusim {

Timing pooled(const std::vector<Timing>& rounds) {
  if (rounds.empty()) return {};
  Timing all = rounds.front();
  all.repeats = 0;
  std::vector<double> medians, noises;
  for (const Timing& round : rounds) {
    medians.push_back(round.median_ms);
    noises.push_back(round.noise_ms);
    all.min_ms = std::min(all.min_ms, round.min_ms);
    all.max_ms = std::max(all.max_ms, round.max_ms);
    all.repeats += round.repeats;
  }
  all.median_ms = median_of(medians);
  all.noise_ms = std::max(noise_of_median(medians), median_of(noises) / std::sqrt(rounds.size()));
  return all;
}

bool is_quiet(const BenchRow& row, const Effort& effort) {
  return row.timing.noise() <= effort.noise && row.step_noise_ms <= effort.noise * row.step_ms;
}

int in_rounds(const Effort& effort, std::size_t rows,
              const std::function<bool(const std::vector<std::size_t>&)>& round) {
  constexpr int kLeast = 3, kMost = 30;
  std::vector<std::size_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random;
  const Stopwatch watch;
  for (int rounds = 1;; ++rounds) {
    const bool are_quiet = round(order);
    const bool is_late = watch.ms() >= 1e3 * effort.seconds * static_cast<double>(rows);
    if (rounds == kMost || (rounds >= kLeast && (are_quiet || is_late))) return rounds;
    std::ranges::shuffle(order, random);
  }
}

}  // namespace gpusim
