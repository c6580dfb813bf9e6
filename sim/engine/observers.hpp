#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sim/engine/observer.hpp"

namespace gpusim {

class Engine;

/// The observers of one run. Every call is collective.
class Observers final : DriftWatcher {
 public:
  using Filter = std::function<bool(std::string_view name)>;
  using Look = std::function<std::optional<Observation>(Need)>;

  /// Makes those that the config asks for, of the kinds that `is_wanted`, and allocates for them.
  Observers(const ObserverContext& context, std::int64_t capacity,
            const Filter& is_wanted = nullptr);

  /// What every kind has to say, as in ObserverKind.
  static void resolve(Setup& setup);
  static std::uint64_t bytes_for(const Subject& subject, std::int64_t capacity,
                                 const Filter& is_wanted = nullptr);

  static std::string plans(const Subject& subject);

  /// One more, which observes after those so far.
  void add(std::string name, std::shared_ptr<Observer> observer);

  /// Whether one of them will read the positions at that moment.
  [[nodiscard]] bool stop_at(const Moment& moment) const;

  /// Lets those that are due observe the engine, unless they have seen this moment. That includes
  /// begin() at the first and end() at the last. From then on they see the engine's drifts.
  void observe(Engine& engine, RunFiles* files);

  /// Likewise, without those two. `look` gives nothing for a need that it cannot meet.
  void observe(const Moment& moment, const Look& look, const Filter& is_wanted = nullptr);
  void begin(const ParticleStore& particles);
  void end();

  [[nodiscard]] std::int64_t outputs_done() const { return outputs_done_; }
  [[nodiscard]] const SharedAnalyses& shared() const { return *context_.shared; }
  [[nodiscard]] Results results() const;
  [[nodiscard]] Entries save(RunFiles* files);
  void load(const Entries& entries);

 private:
  void allocate(std::int64_t capacity);
  [[nodiscard]] bool watches(const DriftSpan& span) const override;
  void watch(Workspace& work, const KickDrift& update, const DriftSpan& span) override;

  std::unique_ptr<Problem> problem_;  ///< The run's, with the cuts that they were allocated for.
  ObserverContext context_;
  std::int64_t capacity_ = -1;
  Buffer<char> scratch_;
  std::vector<std::pair<std::string, std::shared_ptr<Observer>>> observers_;
  bool is_open_ = false;
  std::int64_t observed_step_ = -1;
  std::int64_t outputs_done_ = 0;
};

}  // namespace gpusim
