#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "io/checkpoint/entries_fwd.hpp"
#include "io/output/diagnostics_file.hpp"
#include "io/output/run_files.hpp"
#include "io/report/analysis_results.hpp"
#include "kernels/backend/scratch.hpp"
#include "sim/engine/readout.hpp"

namespace gpusim {

/// What a run's observers have for its report.
struct Results {
  AnalysisResults analyses;
  std::vector<DiagnosticsRow> diagnostics;

  void add(const std::vector<Check>& checks) {
    analyses.checks.insert(analyses.checks.end(), checks.begin(), checks.end());
  }

  /// The texts of the errors among the checks.
  [[nodiscard]] std::vector<std::string> failed_checks() const {
    std::vector<std::string> texts;
    for (const Check& check : analyses.checks) {
      if (check.verdict == Verdict::error) texts.push_back(check.text);
    }
    return texts;
  }
};

inline void log_failed_check(const std::string& text, const Log& log) {
  log.note("error: a check failed under gpusim's own settings: " + text);
}

/// Keeps a check for the report, and logs it if it failed. An observer must save and report its
/// `checks`: that is how an error reaches the exit status, also after a resume.
inline void record(const Check& check, std::vector<Check>& checks, const Log& log) {
  if (check.verdict == Verdict::warning) log.warn(check.text);
  if (check.verdict == Verdict::error) log_failed_check(check.text, log);
  checks.push_back(check);
}

/// An Observer that is part of gpusim: it sees the particles as they are stored, and has files,
/// device memory, an entry in a checkpoint and a part of the report. Among several ranks every call
/// is made on all, and the first writes the files. Its memory, and what it saves, must not grow
/// with the steps gone by.
class RunObserver : public DriftWatcher {
 public:
  virtual ~RunObserver() = default;

  /// Need::nothing where it is not due. It is also asked ahead, about the end of a step.
  [[nodiscard]] virtual Need need(const Moment& /*moment*/) const { return Need::nothing; }
  virtual void observe(const Readout& /*seen*/) {}

  /// For a rank that may have `capacity` particles: at the start, and whenever that has grown. The
  /// observers take turns with `scratch`.
  virtual void allocate(std::int64_t /*capacity*/, Scratch /*scratch*/) {}

  /// Once in a run, however often that is resumed: with the initial positions, and after the last
  /// observation.
  virtual void begin(const ParticleStore& /*particles*/) {}
  virtual void end() {}

  /// Before the first step of each process, and after any load().
  virtual void open() {}

  /// For a checkpoint. The files that it has written by then must be complete.
  virtual void save(Entries& /*entries*/) {}
  virtual void load(const Entries& /*entries*/) {}

  virtual void report(Results& /*results*/) const {}
};

struct BoundParticles {
  Remnant remnant;
  const std::uint8_t* is_bound;  ///< On the device, by row.
};

/// What one observer of a run finds for the others. A function is empty unless the config asks.
struct SharedAnalyses {
  /// It needs Need::phase_space.
  std::function<BoundParticles(const Readout&)> find_bound;

  /// In a run that writes no files: all of the lightcone so far.
  std::function<Lightcone()> read_lightcone;

  // Under output.merger_trees. The first rank has all that these give.
  std::function<void(const std::function<void(const MergerTrees&)>&)> read_trees;
  std::function<HaloTable()> read_cone_halos;
  std::optional<HaloCatalogue> halos;  ///< The trees' own, at an output time.
};

/// What an observer is made for. All of it outlives the observer.
struct ObserverContext {
  const Plan& plan;
  Device& device;
  StageClock& clock;
  const Log& log;
  RunFiles* files = nullptr;  ///< Null in a run that writes none.
  std::string config_text{};  ///< For files that record their config.
  std::shared_ptr<SharedAnalyses> shared = std::make_shared<SharedAnalyses>();
};

/// All that the program knows of one kind of observer.
struct ObserverKind {
  struct Bytes {
    std::uint64_t own = 0;
    std::uint64_t scratch = 0;
    std::uint64_t on_host = 0;  ///< Besides those, where it is large.
    /// Nothing in its scratch outlasts a call of begin() or observe(), and no other call uses it.
    /// The scratch is then the mesh's buffer, if that is idle and large enough.
    bool may_borrow = false;
  };

  const char* name = "";  ///< Of its entry in a checkpoint.
  int turn = 50;          ///< Lower ones observe first. The snapshots' is 90.
  std::vector<FileSeries> files{};

  /// Throws InputError if the run cannot be observed as asked.
  void (*check)(const Plan&) = nullptr;
  /// On the device, for a rank that may have `capacity` particles.
  Bytes (*bytes)(const Plan&, std::int64_t capacity) = nullptr;
  /// Null where the config does not ask for one.
  std::unique_ptr<RunObserver> (*make)(const ObserverContext&) = nullptr;
  /// Lines for --dry-run, if it has any.
  std::string (*describe)(const Plan&) = nullptr;
  /// Throws InputError if the output folder lacks what it needs to go on from its saved entries.
  void (*check_saved)(const Plan&, const Entries&) = nullptr;
};

/// Define one at namespace scope to add a kind to every run.
struct ObserverRegistration {
  explicit ObserverRegistration(ObserverKind kind);
};

}  // namespace gpusim
