#include "sim/drivers/verify/verify_command.hpp"

#include <utility>

#include <fmt/format.h>

#include "io/checkpoint/folder_lock.hpp"
#include "io/input/fault.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/output_folder.hpp"
#include "io/output/sweep_table.hpp"
#include "io/report/verify_page.hpp"
#include "kernels/backend/mpi/world.hpp"
#include "sim/checkpoint/resume.hpp"
#include "sim/checkpoint/stop_request.hpp"
#include "sim/drivers/verify/measure_errors.hpp"
#include "sim/drivers/verify/twin.hpp"
#include "sim/engine/job.hpp"
#include "sim/engine/limits.hpp"

namespace gpusim {
namespace {

constexpr const char* kJsonFile = "verify.json";
constexpr const char* kPageFile = "verify.html";
constexpr const char* kFigureFile = "verify.svg";

/// The two runs of a verification. Making it checks both, and writes nothing.
class Twins {
 public:
  Twins(const Config& config, Earlier earlier, const Ranks& ranks)
      : earlier_(earlier), ranks_(ranks), folder_(config.output.dir), run_(config) {
    run_plan_ = job_of(run_).plan;
    if (run_plan_.config.time.steps == 0)
      refuse("time.steps: a run without steps has no errors that verify could measure");
    const Compared compared(run_plan_);
    const std::optional<Config> begun = begun_in(folder_);
    if (!compared.is_written_by(run_plan_.config.output) ||
        (begun && !compared.is_written_by(begun->output))) {
      run_ = with_outputs_to_compare(run_, compared, folder_ / "run");
      run_plan_ = job_of(run_).plan;
    }
    if (config.generates_lpt()) why_same_particles_ = why_not_more_particles();
    twin_ = twin_of(run_plan_, has_more_particles(), folder_ / "twin");
    twin_plan_ = job_of(twin_).plan;
  }

  void dry_run(std::ostream& out, const Log& log) const {
    out << "run: " << describe_settings(run_plan_) << std::endl;
    dry_run_command(run_, earlier_, out, log, ranks_);
    out << "\ntwin: " << describe_settings(twin_plan_) << std::endl;
    dry_run_command(twin_, earlier_, out, log, ranks_);
    for (const std::string& note : notes()) out << "note: " << note << '\n';
  }

  /// Returns the status of the config's own run, unless either stopped early.
  [[nodiscard]] Status run(const Log& log) const {
    // A twin that would be refused must not cost the run first.
    dry_run_command(twin_, earlier_, silence_, quiet_, ranks_);
    if (earlier_ == Earlier::overwrite) {
      dry_run_command(run_, earlier_, silence_, quiet_, ranks_);
      if (ranks_.is_first()) forget_twin();
    }
    log.note("verify: the run, in " + run_.output.dir.string());
    const Status status = run_command(run_, earlier_, silence_, log, ranks_);
    if (status == Status::stopped || ranks_.any(is_stop_requested())) return Status::stopped;
    log.note("verify: the twin, in " + twin_.output.dir.string());
    static_cast<void>(log.take_warnings());  // Those of a finished run are not the twin's.
    return run_command(twin_, earlier_, silence_, log, ranks_) == Status::stopped ? Status::stopped
                                                                                  : status;
  }

  [[nodiscard]] Verification compare() const {
    const auto record_of = [](const Plan& plan) {
      const std::filesystem::path& folder = plan.config.output.dir;
      return Verification::Run{folder.string(), describe_settings(plan),
                               read_run_totals(folder).state_hash};
    };
    const Config& keys = run_plan_.config;
    Verification found{.universe = run_plan_.universe,
                       .start = *keys.time.start,
                       .run = record_of(run_plan_),
                       .twin = record_of(twin_plan_),
                       .has_same_particles = !has_more_particles(),
                       .notes = notes(),
                       .outputs = measure_errors(run_plan_, twin_plan_)};
    if (keys.output.halos) found.halo_mass = keys.output.halo_masses ? "M200c" : "FoF";
    if (run_.accuracy) found.aims = judge_aims(*run_.accuracy, found.outputs);
    return found;
  }

 private:
  [[nodiscard]] bool has_more_particles() const {
    return run_.generates_lpt() && why_same_particles_.empty();
  }

  /// Whether it fits is left to the run, which may be finished already.
  [[nodiscard]] Job job_of(Config config) const {
    if (earlier_ == Earlier::resume) config = as_resumed(std::move(config), ranks_, quiet_);
    return prepare_job(config, Purpose::run, quiet_, ranks_, Venue::anywhere);
  }

  /// The config of a run in `folder` that will be kept.
  [[nodiscard]] std::optional<Config> begun_in(const std::filesystem::path& folder) const {
    const std::string text =
        ranks_.gather(OutputFolder(folder, true, {}).written_config().value_or("")).front();
    if (earlier_ == Earlier::overwrite || text.empty()) return std::nullopt;
    return parse_written_config(text);
  }

  /// Empty if the twin can have them. A twin that has begun stays as it is.
  [[nodiscard]] std::string why_not_more_particles() const {
    if (const std::optional<Config> begun = begun_in(folder_ / "twin")) {
      const bool is_same =
          begun->generate && begun->generate->per_side == run_plan_.config.generate->per_side;
      return is_same ? "it was begun with them" : "";
    }
    try {
      const Job job = prepare_job(twin_of(run_plan_, true, folder_ / "twin"), Purpose::run, quiet_,
                                  ranks_, Venue::anywhere);
      if (const auto why = beyond_limits(job.plan, ranks_.count)) return *why;
      if (!job.device) return {};
      const std::uint64_t needed = ranks_.max(peak_bytes(job.plan, job.pipeline));
      const int sharers = job.device->kind() == DeviceKind::gpu ? 1 : node_ranks(ranks_).count;
      if (!ranks_.any(needed > job.device->free_bytes() / sharers)) return {};
      return fmt::format(
          "twice as many a side would need {} on a rank, which does not fit in the memory",
          format_bytes(needed));
    } catch (const InputError& fault) {
      // As where a table of P(k) ends too early, which every rank finds.
      return fmt::format("with twice as many a side, {}", fault.what());
    }
  }

  [[nodiscard]] std::vector<std::string> notes() const {
    std::vector<std::string> all;
    if (!has_more_particles() && !Compared(run_plan_).positions) {
      all.push_back("the twin has the same particles, so their own error is not measured" +
                    (why_same_particles_.empty() ? "" : ": " + why_same_particles_));
    }
    if (!run_plan_.universe.cosmology && !run_plan_.config.gravity.softening.empty())
      all.emplace_back("the twin has the same softening, so its effect is not measured");
    return all;
  }

  /// At once, so that a verification that is stopped and resumed takes no old twin for the new one.
  void forget_twin() const {
    const OutputFolder folder(twin_.output.dir, true, twin_plan_.files_read());
    if (!std::filesystem::exists(folder.path())) return;
    const auto lock = lock_folder(folder.path());
    folder.begin(to_toml(twin_plan_.config));
    for (const char* name : {kJsonFile, kPageFile, kFigureFile})
      std::filesystem::remove(folder_ / name);
  }

  mutable std::ostream silence_{nullptr};
  Log quiet_{silence_};
  Earlier earlier_;
  Ranks ranks_;
  std::filesystem::path folder_;
  Config run_, twin_;
  Plan run_plan_, twin_plan_;
  std::string why_same_particles_;
};

}  // namespace

Status verify_command(const Config& config, bool overwrite, bool is_dry_run, std::ostream& out,
                      const Log& log, const Ranks& ranks) {
  const Twins twins(config, overwrite ? Earlier::overwrite : Earlier::resume, ranks);
  if (is_dry_run) {
    twins.dry_run(out, log);
    return Status::done;
  }
  const Status status = twins.run(log);
  if (status == Status::stopped || !ranks.is_first()) return status;

  const Verification found = twins.compare();
  const std::filesystem::path& folder = config.output.dir;
  write_text_file(folder / kPageFile, verify_page(found));
  write_text_file(folder / kFigureFile, verify_figure(found));
  write_text_file(folder / kJsonFile, verification_json(found));
  out << verification_text(found) << "report: " << (folder / kPageFile).string() << '\n';
  for (const Verification::Aim& aim : found.aims) {
    if (!aim.is_met) log.note("error: [accuracy] is not met: " + aim.text);
  }
  return found.meets_aims() ? status : Status::check_failed;
}

}  // namespace gpusim
