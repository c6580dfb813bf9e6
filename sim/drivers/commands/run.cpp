#include <iostream>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "io/checkpoint/entries.hpp"
#include "io/checkpoint/folder_lock.hpp"
#include "io/legacy/old_checkpoint.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/progress.hpp"
#include "io/output/sweep_table.hpp"
#include "io/report/run_page.hpp"
#include "kernels/backend/mpi/world.hpp"
#include "sim/analysis/power_accuracy.hpp"
#include "sim/checkpoint/checkpoint_series.hpp"
#include "sim/checkpoint/checkpoint_trigger.hpp"
#include "sim/checkpoint/last_snapshot.hpp"
#include "sim/checkpoint/resume.hpp"
#include "sim/checkpoint/stop_request.hpp"
#include "sim/drivers/bench/tuner.hpp"
#include "sim/drivers/commands/commands.hpp"
#include "sim/engine/device_choice.hpp"
#include "sim/engine/engine.hpp"
#include "sim/engine/observers.hpp"
#include "sim/engine/run_warnings.hpp"
#include "sim/engine/stalled_run.hpp"
#include "sim/engine/step_loop.hpp"
#include "sim/plan/schedule.hpp"
#include "sim/timing/timeline.hpp"
#include "sim/timing/timing_history.hpp"

namespace gpusim {
namespace {

/// One process's part of a run. Nothing is written until the input has all been read.
/// Of several ranks, the first looks after the folder.
class Run {
 public:
  Run(const Config& config, Earlier earlier, const Log& log, const Ranks& ranks)
      : log_(log),
        ranks_(ranks),
        earlier_(earlier),
        job_(prepare_job(config, Purpose::run, log_, ranks)),
        folder_(job_.plan.config.output.dir, true, job_.plan.files_read()) {
    warn_of_stale_slurm_end(log_);
    warnings_.keep_to_this_process();
    if (ranks.any(std::filesystem::exists(folder_.path()))) claim_folder();
    saved_ ? resume() : start();
  }

  /// Returns false if it stopped early.
  bool simulate() {
    const bool is_terminal = &log_.stream() == &std::cerr && isatty(STDERR_FILENO) == 1;
    const Config& config = job_.plan.config;
    progress_.emplace(log_.stream(), is_terminal,
                      config.time.steps ? Schedule(config.time, config.output.times).steps() : 0,
                      job_.plan.universe.cosmology.has_value());
    log_.before_each_line([this] { progress_->clear(); });
    CheckpointTrigger trigger(config.checkpoint, *job_.device, job_.plan.io_rows().count, ranks_);
    std::int64_t last_chance = engine_->now().step;  // To save.
    const auto show_and_save = [&] {
      show_progress();
      return take_pause(trigger, last_chance) != Pause::stop;
    };
    bool is_done = false;
    try {
      is_done = run_steps(*engine_, *observers_, {.after_step = show_and_save});
    } catch (const StalledRun& stall) {
      clock_.leave_loop();
      save_checkpoint();
      throw std::runtime_error(fmt::format("{}; --resume goes on regardless", stall.what()));
    }
    progress_->clear();
    if (is_done) return true;
    timeline_.write();
    const std::string why =
        ranks_.any(is_stop_requested())
            ? "on a signal"
            : fmt::format("before the time runs out ({})", time_limit_name(config.checkpoint));
    log_.note(fmt::format("stopped at step {}, {}; --resume goes on from there",
                          engine_->now().step, why));
    return false;
  }

  /// The first rank's status counts.
  Status finish(std::ostream& out) {
    Entries end_state = checkpoints_.with_identity(state());
    const Results results = observers_->results();
    TimingReport report = describe_run(job_, *engine_);
    observers_.reset();  // Measuring the copy speed needs their memory.
    engine_.reset();
    if (ranks_.is_first()) report.copy_gb_per_s = copy_speed();
    if (ranks_.is_first() && job_.plan.problem.has_pair_forces())
      report.multiply_adds_per_s = known_multiply_adds(*job_.device);
    history_->fill_in(report);
    timeline_.write();
    report.warnings = warnings_.collect();
    report.failed_checks = results.failed_checks();
    std::ranges::copy(report.failed_checks, std::back_inserter(report.warnings));
    if (!ranks_.is_first()) return Status::done;

    report.power_accuracy = power_accuracy(job_.plan);
    write_text_file(folder_.report(),
                    run_page({job_.plan.config, job_.plan.universe, results.analyses,
                              results.diagnostics, report, job_.plan.remarks.notes}));
    end_state["spent"] = files_.spent();
    vouch_for_last_snapshot(folder_, end_state);
    write_entries(files_.to_write(kEndStateFile), end_state);
    // Working files go only once the results are safe from a node that fails.
    const bool has_working_files = folder_.holds_working_files();
    if (has_working_files) folder_.sync();
    write_timings(report, folder_.path());
    if (has_working_files) {
      sync_to_disk(folder_.path() / "timings.json");
      sync_to_disk(folder_.path());
    }
    folder_.remove_working_files();
    for (const std::string& name : files_.spent()) std::filesystem::remove(folder_.path() / name);
    out << timing_table(report) << fmt::format("report      {}\n", folder_.report().string());
    return report.failed_checks.empty() ? Status::done : Status::check_failed;
  }

 private:
  /// It starts once every rank has come this far, and none goes on until it is done.
  template <class Work>
  void on_first_rank(Work work) const {
    ranks_.check_in();
    if (ranks_.is_first()) work();
    ranks_.check_in();
  }

  /// What the folder holds is certain only once it is locked.
  void claim_folder() {
    is_claimed_ = true;
    on_first_rank([&] {
      folder_.create();
      lock_ = lock_folder(folder_.path());
      if (earlier_ == Earlier::refuse) folder_ = OutputFolder(folder_.path(), false, {});
    });
    if (earlier_ != Earlier::resume) return;
    if (is_finished_as_asked(job_))
      throw FolderInUse(folder_.path(), "it has just finished the run");
    saved_ = find_saved_run(job_, folder_, log_);
  }

  void start() {
    clock_.add("start", wall_.ms() - job_.survey_ms);
    if (job_.source) clock_.add("labels", job_.survey_ms);
    ParticleStore particles = job_.make_particles(clock_, log_);
    checkpoints_.start_from(particles);
    set_up(std::move(particles), clock_);
    if (!is_claimed_) claim_folder();
    if (saved_) throw FolderInUse(folder_.path(), "it has just begun the run");
    open_folder();
  }

  /// All of it counts as one stage, so that the timings have each of the start's only once.
  void resume() {
    StageClock unreported(*job_.device);
    set_up(resume_particles(*saved_, job_, log_), unreported);
    checkpoints_.start_from(*saved_);
    load(*saved_->entries);
    open_folder();
    history_->load(saved_->entries->at("timings"));
    saved_.reset();
    clock_.set_step(engine_->now().step);
    clock_.add("resume", wall_.ms());
  }

  /// Under --resume, an earlier result goes only when the same one takes its place.
  void open_folder() {
    on_first_rank([&] {
      if (earlier_ == Earlier::resume) return reopen_folder(job_, folder_, !saved_, files_, log_);
      folder_.begin(job_.config_text());
    });
    history_.emplace(clock_, wall_, ranks_, &files_, log_);
  }

  /// All of the run's state but its particles.
  Entries state() {
    return {{"propagator", engine_->propagator().save()},
            {"domain", engine_->domain().save()},
            {"observers", observers_->save()},
            {"timings", history_->save()},
            {"event_warnings", warnings_.events(warnings_of_checks())}};
  }

  [[nodiscard]] std::vector<std::string> warnings_of_checks() const {
    std::vector<std::string> texts;
    for (const Results results = observers_->results();
         const Check& check : results.analyses.checks) {
      if (check.verdict == Verdict::warning) texts.push_back(check.text);
    }
    return texts;
  }

  /// All but the timings. It writes nothing.
  void load(const Entries& state) {
    engine_->propagator().load(state.at("propagator"));
    observers_->load(state.at("observers"));
    if (state.contains("domain")) engine_->domain().load(state["domain"]);
    warnings_.repeat(state.value("event_warnings", legacy::event_warnings(state)));
    warnings_.repeat(warnings_of_checks());
    for (const std::string& text : observers_->results().failed_checks())
      log_failed_check(text, log_);
  }

  void show_progress() {
    const TimeConfig& time = job_.plan.config.time;
    const Moment now = engine_->now();
    if (time.steps) return progress_->update(now.step, now.time);
    progress_->update(now.step, now.time, (now.time - *time.start) / (*time.end - *time.start));
  }

  /// Checks and saves the run, as far as either is due.
  Pause take_pause(CheckpointTrigger& trigger, std::int64_t& last_chance) {
    if (engine_->is_done() || !engine_->propagator().can_be_saved()) return Pause::none;
    const std::int64_t step = engine_->now().step;
    const Pause pause = trigger.after(step, std::exchange(last_chance, step));
    if (pause == Pause::none) return pause;
    clock_.leave_loop();
    require_finite(engine_->sums(), engine_->domain().particles(), step);
    if (pause == Pause::check) return pause;
    const Stopwatch watch;
    save_checkpoint();
    trigger.saved(watch.ms() / 1000);
    return pause;
  }

  void save_checkpoint() {
    checkpoints_.save(engine_->now().step, engine_->domain().workspace(), [&] {
      Entries entries = state();
      // A checkpoint vouches for the outputs before it, even if the node fails.
      if (ranks_.is_first()) files_.sync();
      return entries;
    });
  }

  void set_up(ParticleStore particles, StageClock& clock) {
    warnings_.collect();
    if (job_.plan.config.pipeline.tune && has_keys_to_tune(job_)) {
      clock.time_on_host("tune", [&] { tune(job_, particles, log_); });
    }
    if (ranks_.are_several()) log_.note(describe_ranks());
    log_.note("gravity: " + describe_gravity(job_.plan));
    log_.note("pipeline: " + job_.pipeline.summary(&job_.plan.problem));
    clock.time_on_host("setup", [&] {
      engine_.emplace(job_, std::move(particles), clock_);
      observers_.emplace(
          ObserverContext{job_.plan, *job_.device, clock_, log_, &files_, job_.config_text()},
          engine_->domain().particles().capacity());
    });
    warnings_.keep_to_this_process();
  }

  [[nodiscard]] std::string describe_ranks() const {
    const char* path = job_.device->kind() == DeviceKind::cpu ? ""
                       : mpi_reaches_gpu()                    ? "; MPI is CUDA-aware"
                                           : "; exchanges go through pinned memory";
    return fmt::format("ranks: {}, of which {} on this node{}", ranks_.count, node_ranks().count,
                       path);
  }

  /// Zero if it cannot be measured, which is no reason to fail a run that has its results.
  [[nodiscard]] double copy_speed() const {
    try {
      return known_copy_speed(*job_.device);
    } catch (const std::runtime_error& fault) {
      log_.note(fmt::format("the copy speed is not measured: {}", fault.what()));
      return 0;
    }
  }

  Stopwatch wall_;
  Log log_;
  Ranks ranks_;
  Earlier earlier_;
  Job job_;
  OutputFolder folder_;
  bool is_claimed_ = false;
  std::unique_ptr<FolderLock> lock_;
  RunFiles files_{folder_.path()};
  RunWarnings warnings_{log_, ranks_};
  StageClock clock_{*job_.device};
  Timeline timeline_{job_.plan.config.output, clock_, wall_, ranks_};
  CheckpointSeries checkpoints_{job_, folder_, clock_, log_};
  std::optional<SavedRun> saved_;  ///< To resume from.
  std::optional<TimingHistory> history_;
  std::optional<Engine> engine_;
  std::optional<Observers> observers_;
  std::optional<Progress> progress_;
};

Status status_of_finished_run(const std::filesystem::path& folder, const Log& log) {
  const std::vector<std::string> failed = read_run_totals(folder).failed_checks;
  for (const std::string& text : failed) log_failed_check(text, log);
  return failed.empty() ? Status::done : Status::check_failed;
}

}  // namespace

Status run_command(Config config, Earlier earlier, std::ostream& out, const Log& log,
                   const Ranks& ranks) {
  if (earlier == Earlier::resume) config = as_resumed(std::move(config), ranks, log);
  if (earlier == Earlier::resume && is_done_already(config, ranks, log)) {
    log.note(fmt::format("the run in {} is done already", config.output.dir.string()));
    return ranks.is_first() ? status_of_finished_run(config.output.dir, log) : Status::done;
  }
  Run run(config, earlier, log, ranks);
  if (!run.simulate()) return Status::stopped;
  return run.finish(out);
}

}  // namespace gpusim
