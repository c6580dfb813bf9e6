#pragma once

#include <cstdint>
#include <optional>

namespace gpusim {

/// Decides when sorting again is worth what it costs. Costs are in the patches' unit.
class SortPolicy {
 public:
  explicit SortPolicy(double sort_cost) : sort_cost_(sort_cost) {}

  /// `cost` is what the patches cost in the step before, if a stage measured that.
  bool due(std::optional<std::uint64_t> cost, std::int64_t steps_left) {
    if (!sorted_) return true;
    ++steps_;
    if (!cost) return steps_ >= kBlindInterval && steps_left > 1;

    const auto latest = static_cast<double>(*cost);
    if (steps_ == 1) fresh_cost_ = latest;
    total_cost_ += latest;
    // The mean cost of a cycle is least when the latest step costs as much as that mean.
    const bool past_best = latest * static_cast<double>(steps_) >= total_cost_ + sort_cost_;
    const bool repaid = (latest - fresh_cost_) * static_cast<double>(steps_left + 1) >= sort_cost_;
    return past_best && repaid;
  }

  void sorted() {
    sorted_ = true;
    steps_ = 0;
    total_cost_ = 0;
  }

 private:
  static constexpr std::int64_t kBlindInterval = 16;

  double sort_cost_;
  bool sorted_ = false;
  std::int64_t steps_ = 0;
  double fresh_cost_ = 0;
  double total_cost_ = 0;
};

}  // namespace gpusim
