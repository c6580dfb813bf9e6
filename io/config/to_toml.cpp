#include <fmt/format.h>

#include "io/config/config.hpp"
#include "io/config/value_names.hpp"
#include "io/config/words.hpp"

namespace gpusim {
namespace config {
namespace {

std::string spelled(bool value) { return value ? "true" : "false"; }
std::string spelled(const std::string& value) { return in_quotes(value); }
std::string spelled(const std::filesystem::path& value) { return in_quotes(value.string()); }

/// The shortest digits that read back as the same bits.
std::string spelled(double value) {
  const std::string digits = fmt::format("{}", value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

template <std::integral Whole>
std::string spelled(Whole value) {
  return std::to_string(value);
}

template <typename Value>
std::string spelled(const std::vector<Value>& values) {
  std::string list;
  for (const Value& value : values) list += (list.empty() ? "" : ", ") + spelled(value);
  return '[' + list + ']';
}

class TomlText {
 public:
  void table(std::string_view name) { pending_header_ = fmt::format("[{}]\n", name); }

  /// A table's header is otherwise written only with its first key.
  void write_header() {
    if (!pending_header_.empty() && !text_.empty()) text_ += '\n';
    text_ += pending_header_;
    pending_header_.clear();
  }

  template <typename Value>
  void key(std::string_view name, const Value& value) {
    write_header();
    text_ += fmt::format("{} = {}\n", name, spelled(value));
  }

  template <typename Value>
  void key(std::string_view name, const std::optional<Value>& value) {
    if (value) key(name, *value);
  }

  template <typename Enum>
  void choice(std::string_view name, Enum value, const Names& names) {
    key(name, name_in(names, value));
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::string pending_header_;
};

void write_input(TomlText& toml, const InputConfig& input) {
  toml.table("input");
  toml.key("file", input.file);
  toml.key("group", input.group);
  if (!input.position.empty()) toml.key("position", input.position);
  if (!input.velocity.empty()) toml.key("velocity", input.velocity);
  toml.key("mass", input.mass);
  toml.key("id", input.id);
  if (input.velocity_convention) {
    toml.choice("velocity_convention", *input.velocity_convention, velocity_convention_names);
  }
  toml.key("per_h", input.per_h);
  toml.key("check_mass", input.check_mass);
}

void write_spheres(TomlText& toml, const GenerateConfig& generate) {
  toml.key("mass", generate.mass);
  toml.key("radius", generate.radius);
  toml.key("truncation", generate.truncation);
  if (!generate.merger) return;
  toml.key("separation", generate.merger->separation);
  toml.key("pericentre", generate.merger->pericentre);
  toml.key("eccentricity", generate.merger->eccentricity);
  toml.key("mass_ratio", generate.merger->mass_ratio);
}

void write_generate(TomlText& toml, const GenerateConfig& generate) {
  toml.table("generate");
  toml.choice("kind", generate.kind, generator_names);
  toml.key("seed", generate.seed);
  if (generate.kind != GeneratorKind::lpt) {
    toml.key("count", generate.count);
    if (generate.makes_spheres()) write_spheres(toml, generate);
    return;
  }
  toml.key("per_side", generate.per_side);
  toml.key("order", generate.order);
  toml.key("fixed", generate.fixed);
  toml.key("paired", generate.paired);
  toml.key("spectrum", generate.spectrum_table.value_or(built_in_spectrum));
}

void write_box_and_units(TomlText& toml, const BoxConfig& box, const UnitsConfig& units) {
  toml.table("box");
  if (box.boundary) toml.choice("boundary", *box.boundary, boundary_names);
  toml.key("size", box.size);
  toml.table("units");
  toml.key("G", units.gravitational_constant);
  toml.key("length", units.length_cm);
  toml.key("mass", units.mass_g);
  toml.key("velocity", units.velocity_cm_per_s);
}

void write_cosmology(TomlText& toml, const CosmologyConfig& cosmology) {
  toml.table("cosmology");
  toml.write_header();  // Even an empty table makes the run comoving.
  toml.key("omega_m", cosmology.omega_m);
  toml.key("omega_lambda", cosmology.omega_lambda);
  toml.key("omega_b", cosmology.omega_b);
  toml.key("h", cosmology.h);
  toml.key("n_s", cosmology.n_s);
  toml.key("sigma8", cosmology.sigma8);
  toml.key("w0", cosmology.w0);
  toml.key("wa", cosmology.wa);
}

void write_gravity_and_time(TomlText& toml, const GravityConfig& gravity, const TimeConfig& time) {
  toml.table("gravity");
  toml.choice("method", gravity.method, method_names);
  if (gravity.has_mesh()) {
    toml.key("mesh", gravity.mesh);
    toml.choice("assignment", gravity.assignment_order - lowest_assignment_order, assignment_names);
  }
  if (gravity.softening.size() == 1) toml.key("softening", gravity.softening.front());
  if (gravity.softening.size() > 1) toml.key("softening", gravity.softening);
  if (gravity.method != GravityMethod::pm) toml.choice("kernel", gravity.kernel, kernel_names);
  if (gravity.has_tree()) toml.key("tolerance", gravity.tolerance);
  toml.table("time");
  toml.key("start", time.start);
  toml.key("end", time.end);
  toml.key("steps", time.steps);
  toml.key("accuracy", time.accuracy);
  toml.choice("spacing", time.spacing, spacing_names);
  toml.choice("integrator", time.integrator, integrator_names);
}

void write_pipeline(TomlText& toml, const PipelineConfig& pipeline) {
  toml.table("pipeline");
  toml.choice("device", pipeline.device, device_names);
  for (const auto& [stage, variant] : pipeline.variants) toml.key(stage, variant);
  toml.key("shuffle_seed", pipeline.shuffle_seed);
  toml.key("shuffle_every", pipeline.shuffle_every);
  toml.key("tune", pipeline.tune);
}

void write_output(TomlText& toml, const OutputConfig& output) {
  Names fields;
  if (output.acceleration) fields.emplace_back("acceleration");
  if (output.potential) fields.emplace_back("potential");
  if (output.density) fields.emplace_back("density");
  toml.table("output");
  toml.key("dir", output.dir);
  toml.key("times", output.times);  // Never redshifts, which would not give back the same bits.
  toml.key("snapshots", output.snapshots);
  toml.choice("precision", output.precision, precision_names);
  toml.choice("format", output.format, format_names);
  toml.key("fields", fields);
  toml.key("subsample", output.subsample);
  toml.key("subsample_seed", output.subsample_seed);
  toml.key("diagnostics_every", output.diagnostics_every);
  toml.key("power_spectrum", output.power_spectrum);
  toml.key("power_mesh", output.power_mesh);
  toml.key("halos", output.halos);
  toml.key("linking_length", output.linking_length);
  toml.key("min_members", output.min_members);
  toml.key("halo_members", output.halo_members);
  toml.key("images", output.images);
  toml.key("image_size", output.image_size);
  toml.key("frames_every", output.frames_every);
}

void write_checkpoint(TomlText& toml, const CheckpointConfig& checkpoint) {
  toml.table("checkpoint");
  toml.key("every_minutes", checkpoint.every_minutes);
  toml.key("every_steps", checkpoint.every_steps);
  toml.key("wall_limit", checkpoint.wall_limit_minutes);
}

}  // namespace
}  // namespace config

std::string to_toml(const Config& config) {
  config::TomlText toml;
  if (config.input) config::write_input(toml, *config.input);
  if (config.generate) config::write_generate(toml, *config.generate);
  config::write_box_and_units(toml, config.box, config.units);
  if (config.cosmology) config::write_cosmology(toml, *config.cosmology);
  config::write_gravity_and_time(toml, config.gravity, config.time);
  config::write_pipeline(toml, config.pipeline);
  config::write_output(toml, config.output);
  config::write_checkpoint(toml, config.checkpoint);
  return toml.text();
}

}  // namespace gpusim
