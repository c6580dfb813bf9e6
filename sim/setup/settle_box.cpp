#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "sim/setup/settle.hpp"

namespace gpusim {
namespace {

/// What rules out a periodic box, in words.
std::optional<std::string> needs_isolated(const Config& config) {
  if (!config.gravity.has_mesh()) {
    return fmt::format("gravity.method = \"{}\"",
                       config::name_in(config::method_names, config.gravity.method));
  }
  if (!config.generate || !config.generate->makes_spheres()) return std::nullopt;
  return fmt::format("generate.kind = \"{}\"",
                     config::name_in(config::generator_names, config.generate->kind));
}

/// `cause` says why the run is isolated.
void check_isolated(const Setup& setup, const std::string& cause) {
  const Config& config = setup.config;
  const std::pair<bool, std::string_view> periodic_only[] = {
      {setup.universe.cosmology.has_value(), "cosmology: a comoving run, by pm or treepm,"},
      {config.gravity.method == GravityMethod::treepm, "gravity.method: \"treepm\""},
      {config.output.power_spectrum, "output.power_spectrum: a spectrum"},
      {config.output.halos, "output.halos: the halo finder"}};
  for (const auto& [asked, what] : periodic_only) {
    if (asked) refuse("{} needs a periodic box.boundary, but {} is isolated", what, cause);
  }
}

void settle_boundary(const FileFacts& facts, Setup& setup, Remarks& remarks) {
  std::optional<Boundary>& boundary = setup.config.box.boundary;
  const std::optional<std::string> need = needs_isolated(setup.config);
  if (boundary == Boundary::periodic) {
    if (need) refuse("box.boundary: {} needs \"isolated\", not \"periodic\"", *need);
    if (facts.isolated) remarks.warn("box.boundary = periodic overrides the input's isolated");
  }
  const std::string cause = need.value_or(boundary ? "this one" : "the input");
  if (!boundary) boundary = need || facts.isolated ? Boundary::isolated : Boundary::periodic;
  setup.universe.isolated = boundary == Boundary::isolated;
  if (setup.universe.isolated) check_isolated(setup, cause);
}

void settle_periodic_size(const FileFacts& facts, Setup& setup, Remarks& remarks) {
  std::optional<double>& size = setup.config.box.size;
  const std::vector<double>& sides = facts.box_sides;
  const std::string file = setup.config.input ? setup.config.input->file.string() : "[generate]";
  if (!sides.empty()) {
    const auto [shortest, longest] = std::minmax_element(sides.begin(), sides.end());
    const double factor = factor_of_h(setup);
    if (!nearly_equal(*shortest, *longest, header_tolerance)) {
      const std::string shape = fmt::format("{}", fmt::join(sides, " x "));
      if (!size) refuse("{}: BoxSize is {}, and gpusim's box must be a cube", file, shape);
      remarks.warn("box.size = {:.9g} overrides the input's {}, which is no cube", *size, shape);
    } else {
      if (factor != 1 && size && nearly_equal(*size, *longest, header_tolerance)) {
        remarks.warn("box.size is in lengths over h, unlike the input's BoxSize; leave it out");
      }
      settle(size, *longest * factor, "box.size", remarks);
    }
  }
  if (!size)
    refuse(
        "box.size: missing, and {} states no box; an isolated system needs box.boundary = "
        "\"isolated\"",
        file);
}

}  // namespace

void settle_box(const FileFacts& facts, Setup& setup, Remarks& remarks) {
  settle_boundary(facts, setup, remarks);
  const std::optional<double>& size = setup.config.box.size;
  if (!setup.universe.isolated && !setup.config.external.empty()) {
    refuse(R"({}: an external potential needs box.boundary = "isolated", and this box is periodic)",
           setup.config.external.begin()->first);
  }
  if (!setup.universe.isolated) settle_periodic_size(facts, setup, remarks);
  // An isolated input's box only passes through to the snapshots.
  const bool carried = !setup.config.gravity.has_mesh() && !facts.box_sides.empty();
  setup.universe.box_size = size.value_or(
      carried ? *std::max_element(facts.box_sides.begin(), facts.box_sides.end()) : 0);
}

}  // namespace gpusim
