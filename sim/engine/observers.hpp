#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/engine/run_observer.hpp"

namespace gpusim {

class Engine;

/// The observers of one run. Every call is collective.
class Observers final : DriftWatcher {
 public:
  /// Makes those that the plan asks for, and allocates for them.
  Observers(const ObserverContext& context, std::int64_t capacity);

  // What every kind has to say, as in ObserverKind.
  static void check(const Plan& plan);
  static std::uint64_t bytes_for(const Plan& plan, std::int64_t capacity);
  static std::uint64_t host_bytes_for(const Plan& plan);
  static std::string describe(const Plan& plan);
  static void check_saved(const Plan& plan, const Entries& entries);

  /// A program's own, which observes after those so far.
  void add(std::shared_ptr<Observer> observer);

  /// Whether one of them will read the positions at that moment.
  [[nodiscard]] bool stop_at(const Moment& moment) const;

  /// Lets those that are due observe the engine, unless they have seen this moment. That includes
  /// begin() at the first and end() at the last. From then on they see the engine's drifts.
  void observe(Engine& engine);

  [[nodiscard]] const SharedAnalyses& shared() const { return *context_.shared; }
  [[nodiscard]] Results results() const;
  [[nodiscard]] Entries save();
  void load(const Entries& entries);

 private:
  void allocate(std::int64_t capacity);
  void lend_mesh(const Workspace& work);
  [[nodiscard]] bool borrows_mesh(std::string_view name) const;
  [[nodiscard]] bool watches(const DriftSpan& span) const override;
  void watch(Workspace& work, const KickDrift& update, const DriftSpan& span) override;

  Plan plan_;  ///< The run's, with the slabs that they were allocated for.
  ObserverContext context_;
  std::int64_t capacity_ = -1;
  Buffer<char> scratch_;
  Word* lent_mesh_ = nullptr;
  std::vector<std::pair<std::string, std::unique_ptr<RunObserver>>> observers_;
  bool is_open_ = false;
  std::int64_t observed_step_ = -1;
  std::int64_t outputs_done_ = 0;  ///< A continuation finds the last snapshot by it.
};

}  // namespace gpusim
