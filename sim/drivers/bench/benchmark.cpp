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
#include "sim/drivers/bench/rounds.hpp"
#include "sim/drivers/bench/trial.hpp"
#include "sim/drivers/bench/winners.hpp"
#include "sim/engine/device_choice.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {
namespace {

constexpr const char* kNoRoom = "not enough memory";

/// The stages whose time is a variant's own.
std::vector<std::string_view> stages_changed_by(std::string_view key) {
  if (key == GatherStage::kKey) return {kPushStage, "copy_potential"};
  if (key == SourcesStage::kKey) return {kDirectStage};
  if (key == WalkStage::kKey) return {kWalkStage};
  if (key == BodiesStage::kKey || key == NodesStage::kKey) return {kBuildStage, kWalkStage};
  return {key};
}

class Benchmark {
 public:
  /// `arrays` are the job's particles in the soa layout.
  Benchmark(const Job& job, const ParticleStore& arrays, const Effort& effort,
            const BenchFilter& filter)
      : job_(job),
        own_(job.pipeline),
        arrays_(arrays),
        effort_(effort),
        filter_(filter),
        runner_(job.plan, job.plan.problem, arrays, effort_of_a_round(effort)) {
    if (!runner_.fits(own_))
      refuse("bench holds the particles twice, and there is not enough memory for that");
    report_.wanted_noise = effort.noise;
    report_.tie_margin = kLeastTieMargin;
    report_.cache_flushed = runner_.flushes_cache();
    report_.state_hash = runner_.run(own_).hash;
  }

  /// Rows that have the same pipeline share its trials. So the tables are first drawn up empty, to
  /// find what must be timed, and then again after each round.
  void time_pipelines(const Log& log) {
    tabulate();
    log.note(fmt::format("timing the pipelines in turn: {}", timed_.size()));
    report_.rounds = in_rounds(effort_, timed_.size(), [&](const std::vector<std::size_t>& order) {
      for (const std::size_t index : order) {
        Timed& timed = std::next(timed_.begin(), static_cast<int>(index))->second;
        timed.trials.rounds.push_back(timed.visit());
      }
      tabulate();
      return are_quiet(report_.stages) && are_quiet(report_.steps) &&
             are_quiet(report_.method_stages);
    });
    report_.repeats = report_.rounds * effort_of_a_round(effort_).least_repeats;
  }

  /// Probes share their arrays, so they keep their order in each round.
  void time_probes() {
    constexpr std::size_t kAboutSoMany = 12;
    Device& device = *job_.device;
    const bool fit = probe_bytes(arrays_.count()) <= device.free_bytes();
    std::vector<std::vector<Timing>> timings;
    std::vector<BenchRow>& rows = report_.probes;
    const auto measure = [&](const Probe& probe) {
      timings.resize(std::max(timings.size(), rows.size() + 1));
      std::vector<Timing>& own = timings[rows.size()];
      own.push_back(runner_.repeat([&] {
        probe.run();
        return probe.bytes;
      }));
      if (!probe.is_right())
        throw std::runtime_error(probe.question + " went wrong: " + probe.name);
      Timing& timing = rows.emplace_back(BenchRow{probe.question, probe.name, pooled(own)}).timing;
      // Only a cache outruns a copy by much.
      timing.is_cached = probe.is_cached || timing.share_of(report_.peak_rates()) > 1.1;
    };
    in_rounds(effort_, kAboutSoMany, [&](const std::vector<std::size_t>& /*order*/) {
      rows.clear();
      if (fit) for_each_probe(device, arrays_.count(), measure);
      if (job_.plan.problem.method == Method::direct) for_each_constant_probe(device, measure);
      return are_quiet(rows);
    });
    if (!fit) rows.push_back({.group = "access patterns", .name = "all", .skipped = kNoRoom});
  }

  /// The advice is always the tables' winners. They need not win together, so they are timed once
  /// more, beside the config's own pipeline.
  void advise() {
    const Pipeline winners = mark_winners();
    report_.fastest = winners.names();
    BenchRow own, best;
    trials_of(own_).fill(own, forces());
    if (winners.names() == own_.names()) {
      best = own;
    } else if (runner_.fits(winners)) {
      Trials trials[2];
      in_rounds(effort_, 2, [&](const std::vector<std::size_t>& order) {
        for (const std::size_t i : order)
          trials[i].rounds.push_back(runner_.run(i == 0 ? own_ : winners));
        trials[0].fill(own, forces());
        trials[1].fill(best, forces());
        return are_quiet({own, best});
      });
    } else {
      report_.fastest = own_.names();
      best = own;
    }
    report_.fastest_step_ms = best.step_ms;
    report_.baseline_step_ms = own.step_ms;
  }

  BenchReport& report() { return report_; }

 private:
  struct Timed {
    std::function<Trial()> visit;
    Trials trials{};
  };

  [[nodiscard]] std::int64_t forces() const { return planned_forces(job_.plan); }

  [[nodiscard]] bool are_quiet(const std::vector<BenchRow>& rows) const {
    return std::ranges::all_of(rows, [&](const BenchRow& row) { return is_quiet(row, effort_); });
  }

  /// The config's own variant is always there to compare with.
  [[nodiscard]] bool is_wanted(std::string_view stage, const Variant& variant) const {
    return variant.name == own_[stage].name || filter_.has(stage, variant.name);
  }

  /// The deposit and the gather read the layout in the particles' order. Without them, the forces
  /// work on a copy that neither has touched.
  [[nodiscard]] bool crosses_layout_and_order() const {
    return job_.plan.problem.is_periodic() && stage_acts(OrderStage::kKey, job_.plan.problem);
  }

  const Trials& trials_of(const std::string& key, std::function<Trial()> visit) {
    return timed_.try_emplace(key, Timed{std::move(visit)}).first->second.trials;
  }

  const Trials& trials_of(const Pipeline& pipeline, bool always_reorder = false) {
    return trials_of(
        pipeline.summary() + (always_reorder ? ", always" : ""),
        [this, pipeline, always_reorder] { return runner_.run(pipeline, always_reorder); });
  }

  void tabulate() {
    report_.method_stages = report_.stages = report_.steps = {};
    const Trials& own = trials_of(own_);
    if (filter_.has("step") && !own.rounds.empty()) {
      std::vector<BenchRow>& rows = report_.method_stages;
      for (const StageCall& call : own.rounds.front().calls) {
        if (call.step == 0 || std::ranges::count(rows, call.stage, &BenchRow::name) > 0) continue;
        rows.push_back({"step", call.stage, own.timing({call.stage})});
      }
    }
    for (const std::string& stage : stage_keys()) {
      if (stage != kLayoutKey && filter_.has(stage)) tabulate_stage(stage);
    }
    if (filter_.has(kLayoutKey) || (filter_.has(OrderStage::kKey) && crosses_layout_and_order()))
      tabulate_steps();
  }

  void tabulate_stage(const std::string& stage) {
    for (const Variant& variant : list_variants(stage)) {
      if (!is_wanted(stage, variant)) continue;
      BenchRow& row = report_.stages.emplace_back(BenchRow{stage, std::string(variant.name)});
      if (!stage_acts(stage, job_.plan.problem)) {
        row.skipped = job_.plan.problem.is_compact() ? "not part of a compact run"
                                                     : "not part of this gravity.method";
      } else if (!includes(variant.devices, own_.kind())) {
        row.skipped = own_.kind() == DeviceKind::cpu ? "needs a GPU" : "runs only on the CPU";
      } else if (const Pipeline pipeline = own_.with(stage, variant.name);
                 !runner_.fits(pipeline)) {
        row.skipped = kNoRoom;
      } else {
        tabulate_variant(pipeline, row);
      }
    }
  }

  void tabulate_variant(const Pipeline& pipeline, BenchRow& row) {
    const std::string& stage = row.group;
    if (stage == ConvertStage::kKey) {
      row.timing =
          trials_of(row.name, [this, pipeline] { return time_conversion(pipeline); }).timing();
    } else if (stage == PermuteStage::kKey) {
      const Pipeline moving =
          pipeline.reorders() ? pipeline : pipeline.with(OrderStage::kKey, "random");
      if (runner_.fits(moving)) {
        row.timing = trials_of(moving, true).timing({stage});
      } else {
        row.skipped = kNoRoom;
      }
    } else {
      trials_of(pipeline).fill(row, forces(), stages_changed_by(stage));
      // An order's own time is that of planning one permutation; its worth shows in the step.
      if (stage == OrderStage::kKey && pipeline.reorders())
        row.timing = trials_of(pipeline, true).timing({stage});
    }
  }

  void tabulate_steps() {
    const std::string_view key = OrderStage::kKey;
    for (const Variant& layout : list_variants(kLayoutKey, own_.kind())) {
      for (const Variant& order : list_variants(key, own_.kind())) {
        if (!is_wanted(kLayoutKey, layout) || !is_wanted(key, order)) continue;
        if (!crosses_layout_and_order() && order.name != own_[key].name) continue;
        BenchRow& row =
            report_.steps.emplace_back(BenchRow{std::string(layout.name), std::string(order.name)});
        const Pipeline pipeline = own_.with(kLayoutKey, layout.name).with(key, order.name);
        if (runner_.fits(pipeline)) {
          trials_of(pipeline).fill(row, forces());
        } else {
          row.skipped = kNoRoom;
        }
      }
    }
  }

  Pipeline mark_winners() {
    Pipeline winners = own_;
    const BenchRow* best = mark_winner(report_.steps, own_[kLayoutKey].name,
                                       own_[OrderStage::kKey].name, report_.tie_margin);
    if (best != nullptr)
      winners = winners.with(kLayoutKey, best->group).with(OrderStage::kKey, best->name);
    for (const std::string& stage : stage_keys()) {
      const auto is_of_stage = [&](const BenchRow& row) { return row.group == stage; };
      const auto first = std::ranges::find_if(report_.stages, is_of_stage);
      const std::span rows(first, std::find_if_not(first, report_.stages.end(), is_of_stage));
      if (stage == OrderStage::kKey && best != nullptr && crosses_layout_and_order()) {
        judge_under(*best, report_.steps, rows);
      } else if (const BenchRow* winner =
                     mark_winner(rows, stage, own_[stage].name, report_.tie_margin)) {
        winners = winners.with(stage, winner->name);
      }
    }
    return winners;
  }

  [[nodiscard]] Trial time_conversion(const Pipeline& pipeline) const {
    const Problem& problem = job_.plan.problem;
    ParticleStore particles(*job_.device, pipeline.mapping(), problem.count, problem.format());
    for (int c = 0; c < pipeline.mapping().column_count(); ++c) {
      job_.device->clear(particles.column(c).data(), particles.column(c).bytes());
    }
    copy_declared_columns(arrays_, particles);
    const auto convert = pipeline.make<ConvertStage>(*job_.device, problem);
    Trial trial = runner_.repeated([&] {
      convert->run(arrays_, problem.count, particles, 0);
      return conversion_bytes(arrays_, particles, problem.count);
    });
    if (hash_particles(particles) != hash_particles(arrays_) ||
        sum_fixed_mass(particles, problem.masses) != problem.total_fixed_mass) {
      throw std::runtime_error("this pipeline converted the particles wrongly: " +
                               pipeline.summary());
    }
    return trial;
  }

  const Job& job_;
  const Pipeline& own_;
  const ParticleStore& arrays_;
  Effort effort_;
  const BenchFilter& filter_;
  TrialRunner runner_;
  std::map<std::string, Timed> timed_;
  BenchReport report_;
};

}  // namespace

BenchReport run_benchmark(const Job& job, const Log& log, const Effort& effort,
                          const BenchFilter& filter) {
  Device& device = *job.device;
  StageClock unused(device);
  const ParticleStore arrays = in_layout(job.make_particles(unused, log), SoaLayout::mapping);

  Benchmark benchmark(job, arrays, effort, filter);
  BenchReport& report = benchmark.report();
  report.copy_gb_per_s = measure_copy_speed(device);
  report.multiply_adds_per_s = known_multiply_adds(device);
  benchmark.time_pipelines(log);
  benchmark.advise();
  if (filter.has("probes")) {
    log.note("timing access patterns");
    benchmark.time_probes();
  }

  report.device = kind_name(device.kind());
  report.device_name = device.name();
  report.particles = job.plan.problem.count;
  report.mesh = job.plan.config.gravity.mesh.value_or(0);
  const Config& config = job.plan.config;
  report.method = config::name_in(config::method_names, config.gravity.method);
  report.source = config.input ? config.input->file.string() : "generated";
  report.time = *config.time.start;
  report.is_comoving = job.plan.universe.cosmology.has_value();
  report.baseline = job.pipeline.names();
  return report;
}

}  // namespace gpusim
