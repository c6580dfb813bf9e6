#include "sim/plan/accuracy/meet_accuracy.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/ranges.h>

#include "io/config/key_table.hpp"
#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "sim/plan/accuracy/cheapest_plan.hpp"
#include "sim/plan/accuracy/choose_start.hpp"
#include "sim/plan/choose_outputs.hpp"
#include "sim/plan/choose_times.hpp"
#include "sim/plan/lattice.hpp"
#include "sim/plan/note_choice.hpp"

namespace gpusim {
namespace {

/// Of lattices: even, and with meshes that the FFTs handle well.
constexpr std::array kSides{16,  20,  24,   28,   32,   40,   48,   56,   64,   80,   96,
                            112, 128, 160,  192,  224,  256,  320,  384,  448,  512,  640,
                            768, 896, 1024, 1280, 1536, 1792, 2048, 2560, 3072, 3584, 4096};

constexpr std::array kPlannedKeys{
    "gravity.method",     "gravity.mesh",      "gravity.green",
    "gravity.assignment", "gravity.softening", "gravity.lattice_correction",
    "time.steps",         "time.accuracy",     "time.spacing",
    "time.integrator",    "time.start",        "generate.order",
    "output.power_mesh"};

LinearField field_for(const Config& config, const InputFacts& facts) {
  return {facts.linear, facts.universe.box_size, std::min(kEarliestStart, facts.keys.start),
          *config.time.end};
}

Config with_times(Config request, const InputFacts& facts) {
  Remarks unsaid;
  request.time = choose_times(request, facts, unsaid);
  request.output = choose_outputs(request.output, request.time, facts, unsaid);
  return request;
}

/// The cheapest plan for the same universe, from a lattice of `side`.
std::optional<CheapestPlan> plan_for_side(const Config& request, const InputFacts& facts,
                                          const LinearField& field, int side) {
  const auto count = std::int64_t{side} * side * side;
  InputFacts other{.keys = facts.keys, .universe = facts.universe, .linear = facts.linear};
  ParticleLabels labels;
  labels.count = count;
  labels.types = {{1, count}};
  other.labels = std::make_shared<const ParticleLabels>(std::move(labels));
  other.lattice_side = side;
  if (request.generate && !request.time.start)
    other.keys.start = choose_start(request, facts, side);
  return find_cheapest_plan(with_times(request, other), other, field);
}

/// Without any setting that could stand in the way of the accuracy.
Config with_every_choice_open(Config request) {
  // A model has only a mesh.
  const bool keeps_method = !request.gives("gravity.method");
  const GravityMethod method = std::exchange(request.gravity, {}).method;
  if (keeps_method) request.gravity.method = method;
  const TimeConfig given = std::exchange(request.time, {});
  request.time.end = given.end;
  if (request.input) request.time.start = given.start;
  request.output.power_mesh.reset();
  if (request.generate) request.generate->order = std::max(request.generate->order, 2);
  std::erase_if(request.given_keys, [](const std::string& key) {
    return key.starts_with("gravity.") || key.starts_with("time.");
  });
  return request;
}

std::string describe_wanted(const AccuracyConfig& wanted) {
  std::vector<std::string> parts;
  if (wanted.power)
    parts.push_back(fmt::format("P(k) to {:g}% up to k = {:g}", 100 * *wanted.power, *wanted.k));
  if (wanted.halo_members)
    parts.push_back(fmt::format("counts to 3% above {} particles", *wanted.halo_members));
  return listed(parts);
}

/// The least halo_members that can be met, or 0.
std::int64_t least_members(Config config, const InputFacts& facts, const LinearField& field) {
  for (const std::int64_t members : {50, 70, 100, 150, 200, 300, 500, 1000, 3000}) {
    config.accuracy = {.halo_members = members};
    if (find_cheapest_plan(config, facts, field)) return members;
  }
  return 0;
}

/// Why no plan meets the accuracy, and what would.
std::string what_would_do(const Config& request, InputFacts facts, const LinearField& field) {
  const AccuracyConfig& wanted = *request.accuracy;
  const Config open = with_every_choice_open(request);
  facts.keys.softening.clear();
  if (request.generate) facts.keys.start = choose_start(open, facts, facts.lattice_side);
  const Config config = with_times(open, facts);
  if (find_cheapest_plan(config, facts, field)) {
    if (request.is_resumed) {
      return "the run in output.dir was not planned for that; start afresh with --overwrite, or "
             "leave [accuracy] out";
    }
    std::vector<std::string> keys;
    for (const char* key : kPlannedKeys) {
      if (request.gives(key)) keys.emplace_back(key);
    }
    return fmt::format(
        "it cannot be met with the {} that the run has; leave out what gpusim may choose",
        listed(keys));
  }
  if (wanted.halo_members && open.gravity.method == GravityMethod::pm)
    return "a mesh alone cannot resolve halos";
  if (const std::int64_t least = wanted.halo_members ? least_members(config, facts, field) : 0;
      least > wanted.halo_members.value_or(0)) {
    return fmt::format(
        "halos of so few particles cannot be counted that well; accuracy.halo_members = {} can, "
        "which for the same mass takes {:.2g} times the particles",
        least, static_cast<double>(least) / static_cast<double>(*wanted.halo_members));
  }
  const double side = std::cbrt(static_cast<double>(facts.labels->count));
  for (const int more : kSides) {
    if (more < side || !plan_for_side(open, facts, field, more)) continue;
    return fmt::format("{} particles cannot reach it; {}",
                       request.generate ? fmt::format("{}^3", facts.lattice_side)
                                        : std::to_string(facts.labels->count),
                       request.generate ? fmt::format("generate.per_side = {} would", more)
                                        : fmt::format("{}^3 on a lattice would", more));
  }
  return "not even 4096^3 particles would reach it in this box; raise accuracy.power, or lower "
         "accuracy.k";
}

void require_error_model(const Config& request, const InputFacts& facts) {
  if (facts.has_other_spectrum) {
    refuse(
        "accuracy: the errors are estimated from the spectrum of [cosmology], and the input's is "
        "far from that; give its cosmology.sigma8 and cosmology.n_s, or leave [accuracy] out and "
        "use gpusim verify");
  }
  if (has_error_model(request, facts)) return;
  refuse(
      "accuracy: only for a comoving run of at least {} particles from a spectrum; gpusim verify "
      "measures the errors of any run",
      kFewestOfAField);
}

void note_plan(const Config& request, const Config& planned, Remarks& remarks) {
  for (const config::Key& key : config::fixed_keys()) {
    if (key.table != "gravity" && key.table != "time") continue;
    const config::Value value = key.value_in(planned);
    if (value.empty() || value == key.value_in(request) || !key.applies_to(request)) continue;
    note_choice(remarks, key.full_name(), key.spelling(value),
                "part of the cheapest plan that meets [accuracy]");
  }
}

}  // namespace

bool has_error_model(const Config& config, const InputFacts& facts) {
  return facts.universe.cosmology && facts.labels->count >= kFewestOfAField &&
         (config.input || config.generates_lpt()) && !facts.has_other_spectrum &&
         8 * facts.heaviest_mass <= facts.labels->total_mass;
}

Config meet_accuracy(Config request, const Config& config, const InputFacts& facts,
                     std::optional<CheapestPlan>& plan, Remarks& remarks) {
  if (request.time.steps == 0) return request;
  // What has been run, or written down as a plan, still runs if the model has changed since.
  const bool is_settled = request.gravity.method != GravityMethod::automatic &&
                          (request.is_resumed || request.gives("format.version")) &&
                          request.time.earlier_ends.empty();
  if (is_settled && !has_error_model(request, facts)) return request;
  require_error_model(request, facts);
  if (const double least = 2 * M_PI / facts.universe.box_size;
      request.accuracy->k.value_or(least) < least)
    refuse("accuracy.k: {:g} is below the box's longest wave, which has k = {:.4g}",
           *request.accuracy->k, least);
  const LinearField field = field_for(config, facts);
  if (!plan) plan = find_cheapest_plan(config, facts, field);
  if (!plan) {
    // A file's unit of length may still change with its masses.
    if (request.input && facts.lightest_mass == 0) return request;
    const std::string fault = fmt::format("accuracy: {}: {}", describe_wanted(*request.accuracy),
                                          what_would_do(request, facts, field));
    if (!is_settled) throw InputError(fault);
    remarks.warn("{}", fault);
    return request;
  }

  Config planned = request;
  planned.gravity = plan->gravity;
  planned.time.steps = plan->time.steps;
  planned.time.accuracy = plan->time.accuracy;
  if (plan->may_loosen_tree && !request.gives("gravity.tolerance"))
    planned.gravity.tolerance = request.accuracy->power ? 3e-3 : 1.4e-2;  // Counts need less.
  if (request.generate && !request.gives("generate.per_side")) {
    note_choice(remarks, "generate.per_side", facts.lattice_side,
                "part of the cheapest plan that meets [accuracy]");
  }
  note_plan(request, planned, remarks);
  return planned;
}

int choose_per_side(const Config& request, const InputFacts& facts) {
  Config run = request;
  if (run.time.steps == 0) run.time.steps.reset();  // Initial conditions suit a later run.
  const LinearField field = field_for(with_times(run, facts), facts);
  int best_side = 0;
  double best_seconds = INFINITY;
  for (const int side : kSides) {
    // No plan gains a factor of 64 from its 64 times the particles.
    if (best_side > 0 && side > 4 * best_side) break;
    const std::optional<CheapestPlan> plan = plan_for_side(run, facts, field, side);
    if (!plan || plan->seconds >= best_seconds) continue;
    best_side = side;
    best_seconds = plan->seconds;
  }
  if (best_side > 0) return best_side;
  refuse("accuracy: {}: {}", describe_wanted(*request.accuracy), what_would_do(run, facts, field));
}

}  // namespace gpusim
