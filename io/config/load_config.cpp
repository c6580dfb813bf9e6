#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "io/config/batch_keys.hpp"
#include "io/config/config.hpp"
#include "io/config/consistency.hpp"
#include "io/config/key_reader.hpp"
#include "io/config/read_keys.hpp"
#include "io/config/sweep.hpp"
#include "io/config/unit_names.hpp"
#include "io/config/value_names.hpp"
#include "io/config/words.hpp"

namespace gpusim {
namespace config {
namespace {

constexpr Range positive = Range::above(0);
constexpr std::int64_t largest_per_side = 4096;
constexpr std::int64_t most_steps = 1'000'000'000;

/// Replaces the default in `field` if the key was given.
template <typename Field, typename Value>
void assign(Field& field, const std::optional<Value>& given) {
  if (given) field = static_cast<Field>(*given);
}

std::vector<std::string> read_dataset_names(KeyReader& keys, const std::string& key) {
  std::vector<std::string> names = keys.texts(key);
  if (names.size() == 2 || names.size() > 3) {
    keys.document().fail(key, "expected the name of one N x 3 dataset, or of three columns");
  }
  return names;
}

InputConfig read_input(KeyReader& keys) {
  InputConfig input;
  assign(input.file, keys.path("input.file"));
  input.group = keys.text("input.group");
  input.position = read_dataset_names(keys, "input.position");
  input.velocity = read_dataset_names(keys, "input.velocity");
  input.mass = keys.text("input.mass");
  input.id = keys.text("input.id");
  if (const auto index = keys.choice("input.velocity_convention", velocity_convention_names)) {
    input.velocity_convention = static_cast<VelocityConvention>(*index);
  }
  input.per_h = keys.flag("input.per_h");
  assign(input.check_mass, keys.flag("input.check_mass"));
  return input;
}

/// A mesh's side.
std::optional<int> read_even(KeyReader& keys, const std::string& key) {
  const auto side = keys.whole(key, 4, 4096);
  if (!side) return std::nullopt;
  if (*side % 2 != 0) {
    keys.document().fail(key, fmt::format("expected an even number, not {}", *side));
  }
  return static_cast<int>(*side);
}

std::optional<MergerConfig> read_merger(KeyReader& keys) {
  MergerConfig merger;
  assign(merger.separation, keys.number("generate.separation", positive));
  merger.pericentre = keys.number("generate.pericentre", positive).value_or(merger.separation / 10);
  assign(merger.eccentricity, keys.number("generate.eccentricity", {0, 100}));
  assign(merger.mass_ratio, keys.number("generate.mass_ratio", Range::above(0, 1)));
  return merger.separation > 0 ? std::optional(merger) : std::nullopt;
}

GenerateConfig read_generate(KeyReader& keys) {
  GenerateConfig generate;
  assign(generate.kind, keys.choice("generate.kind", generator_names));
  assign(generate.per_side, keys.whole("generate.per_side", 2, largest_per_side));
  assign(generate.count, keys.whole("generate.count", 1));
  assign(generate.seed, keys.whole("generate.seed", 0));
  assign(generate.order, keys.whole("generate.order", 1, 2));
  assign(generate.fixed, keys.flag("generate.fixed"));
  assign(generate.paired, keys.flag("generate.paired"));
  const auto spectrum = keys.text("generate.spectrum");
  if (spectrum && lower_case(trimmed(*spectrum)) != built_in_spectrum) {
    generate.spectrum_table = keys.path("generate.spectrum");
  }
  assign(generate.mass, keys.number("generate.mass", positive));
  assign(generate.radius, keys.number("generate.radius", positive));
  assign(generate.truncation, keys.number("generate.truncation", {1, 1e4}));
  generate.merger = read_merger(keys);
  return generate;
}

BoxConfig read_box(KeyReader& keys) {
  BoxConfig box;
  box.size = keys.number("box.size", positive);
  if (const auto index = keys.choice("box.boundary", boundary_names)) {
    box.boundary = static_cast<Boundary>(*index);
  }
  return box;
}

UnitsConfig read_units(KeyReader& keys) {
  return {keys.number("units.G", positive), read_unit(keys, "units.length", Dimension::length),
          read_unit(keys, "units.mass", Dimension::mass),
          read_unit(keys, "units.velocity", Dimension::velocity)};
}

CosmologyConfig read_cosmology(KeyReader& keys) {
  // The upper bounds catch per cents, and H0 given for h.
  return {.omega_m = keys.number("cosmology.omega_m", Range::above(0, 10)),
          .omega_lambda = keys.number("cosmology.omega_lambda", {-10, 10}),
          .omega_b = keys.number("cosmology.omega_b", {0, 10}),
          .h = keys.number("cosmology.h", Range::above(0, 10)),
          .n_s = keys.number("cosmology.n_s", {-3, 4}),
          .sigma8 = keys.number("cosmology.sigma8", Range::above(0, 10)),
          .w0 = keys.number("cosmology.w0", {-10, 10}),
          .wa = keys.number("cosmology.wa", {-10, 10})};
}

GravityConfig read_gravity(KeyReader& keys) {
  GravityConfig gravity;
  assign(gravity.method, keys.choice("gravity.method", method_names));
  if (gravity.method == GravityMethod::treepm) gravity.assignment_order = 4;
  // A key that the method has no use for is checked all the same.
  const auto if_it_acts = [&](bool acts, const char* key, auto given) {
    if (given && !acts) gravity.idle_keys.emplace_back(key);
    return acts ? given : std::nullopt;
  };
  gravity.mesh = if_it_acts(gravity.has_mesh(), "gravity.mesh", read_even(keys, "gravity.mesh"));
  if (const auto index = if_it_acts(gravity.has_mesh(), "gravity.assignment",
                                    keys.choice("gravity.assignment", assignment_names))) {
    gravity.assignment_order = lowest_assignment_order + static_cast<int>(*index);
  }
  gravity.softening = keys.numbers("gravity.softening", {0});
  assign(gravity.kernel, if_it_acts(gravity.method != GravityMethod::pm, "gravity.kernel",
                                    keys.choice("gravity.kernel", kernel_names)));
  assign(gravity.tolerance, if_it_acts(gravity.has_tree(), "gravity.tolerance",
                                       keys.number("gravity.tolerance", {1e-5, 0.1})));
  return gravity;
}

TimeConfig read_time(KeyReader& keys) {
  TimeConfig time;
  time.start = keys.number("time.start");
  time.end = keys.number("time.end");
  time.steps = keys.whole("time.steps", 0, most_steps);
  time.accuracy = keys.number("time.accuracy", Range::above(0, 1));
  assign(time.spacing, keys.choice("time.spacing", spacing_names));
  assign(time.integrator, keys.choice("time.integrator", integrator_names));
  return time;
}

PipelineConfig read_pipeline(KeyReader& keys, const PipelineChoices& choices) {
  PipelineConfig pipeline;
  assign(pipeline.device, keys.choice("pipeline.device", device_names));
  for (const auto& [stage, names] : choices) {
    if (const auto index = keys.choice("pipeline." + stage, names)) {
      pipeline.variants[stage] = names[*index];
    }
  }
  assign(pipeline.shuffle_seed, keys.whole("pipeline.shuffle_seed", 0));
  assign(pipeline.shuffle_every, keys.whole("pipeline.shuffle_every", 0, most_steps));
  assign(pipeline.tune, keys.flag("pipeline.tune"));
  return pipeline;
}

void read_output_times(KeyReader& keys, OutputConfig& output) {
  output.times = keys.numbers("output.times");
  const std::vector<double> redshifts = keys.numbers("output.redshifts", Range::above(-1));
  output.times_from_redshifts = !redshifts.empty();
  if (output.times_from_redshifts && !output.times.empty()) {
    keys.document().fail("output.redshifts", "give either this or output.times, not both");
  }
  for (const double redshift : redshifts) output.times.push_back(1 / (1 + redshift));
  std::sort(output.times.begin(), output.times.end());
  output.times.erase(std::unique(output.times.begin(), output.times.end()), output.times.end());
}

void read_analyses(KeyReader& keys, OutputConfig& output) {
  assign(output.diagnostics_every, keys.whole("output.diagnostics_every", 0, most_steps));
  assign(output.power_spectrum, keys.flag("output.power_spectrum"));
  output.power_mesh = read_even(keys, "output.power_mesh");
  assign(output.halos, keys.flag("output.halos"));
  assign(output.linking_length, keys.number("output.linking_length", Range::above(0, 1)));
  assign(output.min_members, keys.whole("output.min_members", 2, 1'000'000'000));
  assign(output.halo_members, keys.flag("output.halo_members"));
  assign(output.images, keys.flag("output.images"));
  assign(output.image_size, keys.whole("output.image_size", 16, 8192));
  assign(output.frames_every, keys.whole("output.frames_every", 0, most_steps));
}

OutputConfig read_output(KeyReader& keys) {
  OutputConfig output;
  output.dir = keys.path("output.dir").value_or(keys.document().folder / output.dir);
  read_output_times(keys, output);
  assign(output.snapshots, keys.flag("output.snapshots"));
  assign(output.precision, keys.choice("output.precision", precision_names));
  assign(output.format, keys.choice("output.format", format_names));
  const std::array wanted{&output.acceleration, &output.potential, &output.density};
  for (const std::size_t field :
       keys.choices("output.fields", {"acceleration", "potential", "density"})) {
    *wanted.at(field) = true;
  }
  assign(output.subsample, keys.number("output.subsample", Range::above(0, 1)));
  assign(output.subsample_seed, keys.whole("output.subsample_seed", 0));
  read_analyses(keys, output);
  return output;
}

}  // namespace

Config read_keys(const Document& document, const PipelineChoices& choices) {
  // Absent tables are read too, so that their keys are known and can be suggested.
  KeyReader keys(document);
  Config result{.input = read_input(keys),
                .generate = read_generate(keys),
                .box = read_box(keys),
                .units = read_units(keys),
                .cosmology = read_cosmology(keys),
                .gravity = read_gravity(keys),
                .time = read_time(keys),
                .pipeline = read_pipeline(keys, choices),
                .output = read_output(keys),
                .checkpoint = read_checkpoint(keys)};
  result.slurm = read_slurm(keys, result.pipeline.device);
  keys.reject_unknown();
  if (!document.tables.contains("input")) result.input.reset();
  if (!document.tables.contains("generate")) result.generate.reset();
  if (!document.tables.contains("cosmology")) result.cosmology.reset();
  return result;
}

}  // namespace config

Config load_config(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                   const PipelineChoices& choices) {
  config::Document document = config::read_document(file, overrides);
  const bool has_sweep = !config::take_sweep(document).empty();
  Config result = config::read_keys(document, choices);
  config::check_consistency(result, document);
  result.has_sweep = has_sweep;
  return result;
}

}  // namespace gpusim
