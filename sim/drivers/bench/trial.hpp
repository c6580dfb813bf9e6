#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/drivers/bench/effort.hpp"
#include "sim/engine/job.hpp"

namespace gpusim {

/// What a few steps through one pipeline cost, and what they computed.
struct Trial {
  std::vector<StageCall> calls;  ///< Step 0 is the warm-up.
  std::uint64_t hash = 0;

  /// The time of the named stages together, or of all if none is named, in each step but the first.
  [[nodiscard]] Timing timing(const std::vector<std::string_view>& stages = {}) const;

  /// The median step, with its share of the first ordering if that lasts for `forces` steps.
  [[nodiscard]] double step_ms(std::int64_t forces) const;
  [[nodiscard]] Estimate step(std::int64_t forces) const {
    return {step_ms(forces), timing().noise_ms};
  }
};

/// The trials of one pipeline, one from each round.
struct Trials {
  std::vector<Trial> rounds;

  [[nodiscard]] Timing timing(const std::vector<std::string_view>& stages = {}) const;

  /// Gives `row` the time of the stages, and that of the step.
  void fill(BenchRow& row, std::int64_t forces,
            const std::vector<std::string_view>& stages = {}) const;
};

/// Runs trials on copies of the same particles. They must all compute the same bits.
class TrialRunner {
 public:
  /// `particles` must outlive it.
  TrialRunner(const Plan& plan, const Problem& problem, const ParticleStore& particles,
              const Effort& effort);

  [[nodiscard]] bool fits(const Pipeline& pipeline) const;

  /// `check` may throw, to abandon a trial.
  void before_each_step(std::function<void()> check) { check_ = std::move(check); }

  /// Throws if the result differs from an earlier trial's. It goes on until the noise of the step
  /// is low.
  Trial run(const Pipeline& pipeline, bool always_reorder = false);

  /// Times `work`, which returns the bytes that it moves, after a warm-up.
  [[nodiscard]] Trial repeated(const std::function<std::uint64_t()>& work) const;
  [[nodiscard]] Timing repeat(const std::function<std::uint64_t()>& work) const {
    return repeated(work).timing();
  }

  [[nodiscard]] bool flushes_cache() const { return flush_.size() > 0; }

 private:
  /// After the warm-up: in a small problem, flushing takes most of the time.
  void flush_before_stages(StageClock& clock) const;

  Problem problem_;
  const ParticleStore* particles_;
  Effort effort_;
  KickDrift update_;
  Buffer<char> flush_;
  std::optional<std::uint64_t> expected_hash_;
  std::function<void()> check_ = [] {};
};

}  // namespace gpusim
