#include "sim/drivers/bench/benchmark.hpp"

#include <algorithm>
#include <span>
#include <stdexcept>
#include <utility>

#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "kernels/particles/particle_copy.hpp"
#include "kernels/particles/readout.hpp"
#include "kernels/stages/probes/constant_probes.hpp"
#include "kernels/stages/probes/probes.hpp"
#include "layouts/mappings/soa.hpp"
#include "sim/drivers/bench/trial.hpp"
#include "sim/drivers/bench/winners.hpp"
#include "sim/engine/device_choice.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {
namespace {

constexpr const char* kNoRoom = "not enough memory";

class Benchmark {
 public:
  /// `arrays` are the job's particles in the soa layout.
  Benchmark(const Job& job, const ParticleStore& arrays, const Effort& effort)
      : job_(&job), arrays_(&arrays), trials_(job.plan, job.plan.problem, arrays, effort) {
    if (!trials_.fits(job.pipeline))
      refuse("bench holds the particles twice, and there is not enough memory for that");
    report_.repeats = effort.least_repeats;
    report_.wanted_noise = effort.noise;
    report_.cache_flushed = trials_.flushes_cache();
    report_.state_hash = trials_.run(job.pipeline).hash;
  }

  void time_method() {
    const Trial trial = run(job_->pipeline, {});
    std::vector<BenchRow>& rows = report_.method_stages;
    for (const StageCall& call : trial.calls) {
      if (call.step == 0 || std::ranges::count(rows, call.stage, &BenchRow::name) > 0) continue;
      rows.push_back({"step", call.stage, trial.timing({call.stage})});
    }
  }

  void time_stage(const std::string& stage) {
    for (const Variant& variant : list_variants(stage)) {
      BenchRow& row = report_.stages.emplace_back(BenchRow{stage, std::string(variant.name)});
      if (!stage_acts(stage, job_->plan.problem)) {
        row.skipped = "not part of this gravity.method";
      } else if (!includes(variant.devices, job_->pipeline.kind())) {
        row.skipped =
            job_->pipeline.kind() == DeviceKind::cpu ? "needs a GPU" : "runs only on the CPU";
      } else if (const Pipeline pipeline = job_->pipeline.with(stage, variant.name);
                 !trials_.fits(pipeline)) {
        row.skipped = kNoRoom;
      } else {
        time_variant(pipeline, row);
      }
    }
  }

  void time_whole_steps() {
    const DeviceKind kind = job_->pipeline.kind();
    for (const Variant& layout : list_variants(kLayoutKey, kind)) {
      for (const Variant& order : list_variants(OrderStage::kKey, kind)) {
        BenchRow row{std::string(layout.name), std::string(order.name)};
        const Pipeline pipeline =
            job_->pipeline.with(kLayoutKey, row.group).with(OrderStage::kKey, row.name);
        if (trials_.fits(pipeline)) {
          time_steps(pipeline, {}, row);
        } else {
          row.skipped = kNoRoom;
        }
        report_.steps.push_back(row);
      }
    }
  }

  void time_probes() {
    Device& device = *job_->device;
    const auto measure = [&](const Probe& probe) {
      const Timing timing = trials_.repeat([&] {
        probe.run();
        return probe.bytes;
      });
      if (!probe.is_right())
        throw std::runtime_error(probe.question + " went wrong: " + probe.name);
      report_.probes.push_back({probe.question, probe.name, timing});
    };
    if (probe_bytes(arrays_->count()) > device.free_bytes()) {
      report_.probes.push_back({.group = "access patterns", .name = "all", .skipped = kNoRoom});
    } else {
      for_each_probe(device, arrays_->count(), measure);
    }
    if (job_->plan.problem.method == Method::direct) for_each_constant_probe(device, measure);
  }

  /// Winners need not win together, so they and the defaults are tried against the config's
  /// pipeline.
  BenchReport finish() {
    const auto [least, greatest] = std::ranges::minmax(baseline_ms_);
    report_.tie_margin = std::max(kLeastTieMargin, 1 - least / greatest);
    Estimate fastest;
    for (const Pipeline& pipeline :
         {job_->pipeline, mark_winners(), Pipeline(job_->pipeline.kind())}) {
      if (!trials_.fits(pipeline)) continue;
      const Estimate step = trials_.run(pipeline).step(forces());
      if (report_.fastest.empty() || is_faster(step, fastest, report_.tie_margin)) {
        report_.fastest = pipeline.names();
        fastest = step;
      }
    }
    report_.fastest_step_ms = fastest.ms;
    return std::move(report_);
  }

 private:
  [[nodiscard]] std::int64_t forces() const { return planned_forces(job_->plan); }

  Trial run(const Pipeline& pipeline, const std::vector<std::string_view>& watched) {
    Trial trial = trials_.run(pipeline, false, watched);
    if (pipeline.names() == job_->pipeline.names()) baseline_ms_.push_back(trial.step_ms(forces()));
    return trial;
  }

  Pipeline mark_winners() {
    const Pipeline& own = job_->pipeline;
    Pipeline winners = own;
    for (const std::string& stage : stage_keys()) {
      const auto is_of_stage = [&](const BenchRow& row) { return row.group == stage; };
      const auto first = std::ranges::find_if(report_.stages, is_of_stage);
      const std::span rows(first, std::find_if_not(first, report_.stages.end(), is_of_stage));
      if (const BenchRow* best = mark_winner(rows, stage, own[stage].name, report_.tie_margin))
        winners = winners.with(stage, best->name);
    }
    const BenchRow* best = mark_winner(report_.steps, own[kLayoutKey].name,
                                       own[OrderStage::kKey].name, report_.tie_margin);
    return best == nullptr
               ? winners
               : winners.with(kLayoutKey, best->group).with(OrderStage::kKey, best->name);
  }

  void time_variant(const Pipeline& pipeline, BenchRow& row) {
    const std::string& stage = row.group;
    if (stage == ConvertStage::kKey) {
      row.timing = time_conversion(pipeline);
    } else if (stage == PermuteStage::kKey) {
      const Pipeline moving =
          pipeline.reorders() ? pipeline : pipeline.with(OrderStage::kKey, "random");
      if (trials_.fits(moving)) {
        row.timing = trials_.run(moving, true, {stage}).timing({stage});
      } else {
        row.skipped = kNoRoom;
      }
    } else if (stage == OrderStage::kKey) {
      // Its own time is that of planning one permutation; its worth shows in the step.
      time_steps(pipeline, {stage}, row);
      if (pipeline.reorders()) row.timing = trials_.run(pipeline, true, {stage}).timing({stage});
    } else if (stage == GatherStage::kKey) {
      time_steps(pipeline, {kPushStage, "copy_potential"}, row);
    } else if (stage == SourcesStage::kKey) {
      time_steps(pipeline, {kDirectStage}, row);
    } else if (stage == WalkStage::kKey) {
      time_steps(pipeline, {kWalkStage}, row);
    } else if (stage == BodiesStage::kKey || stage == NodesStage::kKey) {
      time_steps(pipeline, {kBuildStage, kWalkStage}, row);
    } else {
      time_steps(pipeline, {stage}, row);
    }
  }

  void time_steps(const Pipeline& pipeline, const std::vector<std::string_view>& stages,
                  BenchRow& row) {
    const Trial trial = run(pipeline, stages);
    row.timing = trial.timing(stages);
    row.step_ms = trial.step_ms(forces());
    row.step_noise_ms = trial.timing().noise_ms;
  }

  [[nodiscard]] Timing time_conversion(const Pipeline& pipeline) const {
    const Problem& problem = job_->plan.problem;
    ParticleStore particles(*job_->device, pipeline.mapping(), problem.count, problem.format());
    for (int c = 0; c < pipeline.mapping().column_count(); ++c) {
      job_->device->clear(particles.column(c).data(), particles.column(c).bytes());
    }
    copy_declared_columns(*arrays_, particles);
    const auto convert = pipeline.make<ConvertStage>(*job_->device, problem);
    const Timing timing = trials_.repeat([&] {
      convert->run(*arrays_, problem.count, particles, 0);
      return conversion_bytes(*arrays_, particles, problem.count);
    });
    if (hash_particles(particles) != hash_particles(*arrays_) ||
        sum_fixed_mass(particles, problem.masses) != problem.total_fixed_mass) {
      throw std::runtime_error("this pipeline converted the particles wrongly: " +
                               pipeline.summary());
    }
    return timing;
  }

  const Job* job_;
  const ParticleStore* arrays_;
  TrialRunner trials_;
  std::vector<double> baseline_ms_;  ///< Of each trial of the config's own pipeline.
  BenchReport report_;
};

}  // namespace

BenchReport run_benchmark(const Job& job, const Log& log, const Effort& effort) {
  Device& device = *job.device;
  StageClock unused(device);
  const ParticleStore arrays = in_layout(job.make_particles(unused, log), SoaLayout::mapping);

  Benchmark benchmark(job, arrays, effort);
  benchmark.time_method();
  for (const std::string& stage : stage_keys()) {
    if (stage == kLayoutKey) continue;
    log.note("timing " + stage);
    benchmark.time_stage(stage);
  }
  log.note("timing whole steps");
  benchmark.time_whole_steps();
  log.note("timing access patterns");
  benchmark.time_probes();

  BenchReport report = benchmark.finish();
  report.device = kind_name(device.kind());
  report.device_name = device.name();
  report.particles = job.plan.problem.count;
  report.mesh = job.plan.config.gravity.mesh.value_or(0);
  report.copy_gb_per_s = measure_copy_speed(device);
  report.multiply_adds_per_s = known_multiply_adds(device);
  const Config& config = job.plan.config;
  report.method = config::name_in(config::method_names, config.gravity.method);
  report.source = config.input ? config.input->file.string() : "generated";
  report.time = *config.time.start;
  report.is_comoving = job.plan.universe.cosmology.has_value();
  report.baseline = job.pipeline.names();
  return report;
}

}  // namespace gpusim
