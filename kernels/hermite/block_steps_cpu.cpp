#include <algorithm>
#include <limits>

#include "kernels/hermite/block_steps.hpp"
#include "kernels/hermite/scheme.hpp"

namespace gpusim::hermite {
namespace {

constexpr int kLanes = Stars::kLanes;

/// For less work than so many pairs, threads cost more than they save.
constexpr std::int64_t kPairsForThreads = 1 << 14;

template <class Work>
void for_each_index(std::int64_t count, std::int64_t pairs, const Work& work) {
  if (pairs < kPairsForThreads) {
    for (std::int64_t i = 0; i < count; ++i) work(i);
    return;
  }
#pragma omp parallel for schedule(static)
  for (std::int64_t i = 0; i < count; ++i) work(i);
}

void predict_lanes(const Stars stars, std::int64_t first, const double* ages) {
#pragma omp simd simdlen(kLanes)
  for (std::int64_t star = first; star < first + kLanes; ++star) predict(stars, star, ages[star]);
}

void sum_sources(const Stars stars, std::int64_t star, double* sums) {
  const Source target = stars.source(star);
  double lanes[kSums * kLanes] = {};
  for (std::int64_t first = 0; first < stars.massive; first += kLanes) {
#pragma GCC unroll 1
    for (std::int64_t lane = 0; lane < kLanes; ++lane) {
      const std::int64_t other = first + lane;
      add_pair<kLanes>(target, stars.source(other), other != star && other < stars.massive,
                       stars.softening2, lanes + lane);
    }
  }
  for (std::ptrdiff_t sum = 0; sum < kSums; ++sum) {
    const double* own = lanes + sum * kLanes;
    sums[sum] = (own[0] + own[1]) + (own[2] + own[3]);
  }
}

}  // namespace

Progress BlockStepsOnCpu::operator()(const Task& task) {
  const Stars& stars = task.stars;
  ages_.resize(stars.stride);
  Progress progress{.next = task.first};
  while (progress.goes_on(task)) {
    const Ticks now = progress.now = progress.next;
    Ticks next = std::numeric_limits<Ticks>::max();
    block_.clear();
    for (std::int64_t star = 0; star < stars.count; ++star) {
      ages_[star] = static_cast<double>(now - stars.began[star]) * task.tick;
      if (task.pass != Pass::steps || stars.ends[star] == now) {
        block_.push_back(star);
      } else {
        next = std::min(next, stars.ends[star]);
      }
    }
    const std::int64_t size = std::ssize(block_);
    for_each_index((stars.massive + kLanes - 1) / kLanes, stars.massive,
                   [&](std::int64_t i) { predict_lanes(stars, i * kLanes, ages_.data()); });
    sums_.resize(size * kSums);
    for (const std::int64_t star : block_) {
      if (star >= stars.massive) predict(stars, star, ages_[star]);
    }
    for_each_index(size, size * stars.massive,
                   [&](std::int64_t i) { sum_sources(stars, block_[i], &sums_[i * kSums]); });
    for_each_index(size, size * 16, [&](std::int64_t i) {
      block_[i] = finish(task, block_[i], now, &sums_[i * kSums]);
    });
    progress.next = std::min(next, std::ranges::min(block_));
    ++progress.blocks;
    progress.steps += size;
  }
  return progress;
}

}  // namespace gpusim::hermite
