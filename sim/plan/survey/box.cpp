#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/config/value_names.hpp"
#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "sim/initial/generator.hpp"
#include "sim/plan/note_choice.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

/// What rules out a periodic box, in words.
std::optional<std::string> needs_isolated(const Config& config, const Generator* generator) {
  if (!config.gravity.has_mesh() && config.gravity.method != GravityMethod::automatic) {
    return fmt::format("gravity.method = \"{}\"",
                       config::name_in(config::method_names, config.gravity.method));
  }
  if (generator == nullptr || !generator->needs_isolation()) return std::nullopt;
  return fmt::format("generate.kind = \"{}\"",
                     config::name_in(config::generator_names, config.generate->kind));
}

/// `cause` says why the run is isolated.
void check_isolated(const Config& config, bool comoving, const std::string& cause) {
  const std::pair<bool, std::string_view> periodic_only[] = {
      {comoving, "cosmology: a comoving run, by pm or treepm,"},
      {config.gravity.method == GravityMethod::treepm, "gravity.method: \"treepm\""},
      {config.output.power_spectrum, "output.power_spectrum: a spectrum"},
      {config.output.merger_trees, "output.merger_trees: the halo finder"},
      {config.output.subhalos, "output.subhalos: the halo finder"},
      {config.output.halo_masses, "output.halo_masses: the halo finder"},
      {config.output.halos, "output.halos: the halo finder"}};
  for (const auto& [asked, what] : periodic_only) {
    if (asked) refuse("{} needs a periodic box.boundary, but {} is isolated", what, cause);
  }
}

/// Where nothing says which it is. Whoever gives a mesh, or asks for what only a box has, may just
/// have forgotten its size.
bool looks_isolated(const Config& request, const FileFacts& stated, bool comoving) {
  if (comoving || request.gravity.method == GravityMethod::treepm) return false;
  if (!request.external.empty()) return true;
  const bool wants_box =
      request.gravity.mesh || request.output.power_spectrum || request.output.were_halos_asked_for;
  return request.gravity.method == GravityMethod::automatic && stated.box_sides.empty() &&
         !request.box.size && !wants_box;
}

Boundary resolve_boundary(const Config& request, const FileFacts& facts, const Generator* generator,
                          bool comoving, Remarks& remarks) {
  std::optional<Boundary> boundary = request.box.boundary;
  const std::optional<std::string> need = needs_isolated(request, generator);
  if (boundary == Boundary::periodic) {
    if (need) refuse("box.boundary: {} needs \"isolated\", not \"periodic\"", *need);
    if (facts.isolated) remarks.warn("box.boundary = periodic overrides the input's isolated");
  }
  const std::string cause = need.value_or(boundary ? "this one" : "the input");
  if (!boundary && !need && !facts.isolated && looks_isolated(request, facts, comoving)) {
    boundary = Boundary::isolated;
    note_choice(remarks, "box.boundary", in_quotes("isolated"),
                request.external.empty() ? "the input states no box, and box.size is not given"
                                         : "an external potential needs it");
  }
  if (!boundary) boundary = need || facts.isolated ? Boundary::isolated : Boundary::periodic;
  if (boundary == Boundary::isolated) check_isolated(request, comoving, cause);
  return *boundary;
}

/// `factor` takes the file's lengths to the run's.
double periodic_size(const Config& request, const FileFacts& facts, double factor,
                     Remarks& remarks) {
  std::optional<double> size = request.box.size;
  const std::vector<double>& sides = facts.box_sides;
  const std::string file = request.input ? request.input->file.string() : "[generate]";
  if (!sides.empty()) {
    const auto [shortest, longest] = std::minmax_element(sides.begin(), sides.end());
    if (!nearly_equal(*shortest, *longest, header_tolerance)) {
      const std::string shape = fmt::format("{}", fmt::join(sides, " x "));
      if (!size) refuse("{}: BoxSize is {}, and gpusim's box must be a cube", file, shape);
      remarks.warn("box.size = {:.9g} overrides the input's {}, which is no cube", *size, shape);
    } else {
      if (factor != 1 && size && nearly_equal(*size, *longest, header_tolerance)) {
        remarks.warn(
            "box.size is in units with h, such as Mpc/h, unlike the input's BoxSize; leave it out");
      }
      size = given_or_stated(size, *longest * factor, "box.size", remarks);
    }
  }
  if (!size)
    refuse(
        "box.size: missing, and {} states no box; an isolated system needs box.boundary = "
        "\"isolated\"",
        file);
  return *size;
}

}  // namespace

ResolvedBox resolve_box(const Config& request, const FileFacts& stated, const Generator* generator,
                        const ResolvedCosmology& cosmology, Remarks& remarks) {
  const Boundary boundary =
      resolve_boundary(request, stated, generator, cosmology.values.has_value(), remarks);
  if (boundary == Boundary::isolated) {
    // An isolated input's box only passes through to the snapshots.
    const bool is_carried = !request.gravity.has_mesh() && !stated.box_sides.empty();
    return {{request.box.size, boundary},
            request.box.size.value_or(is_carried ? std::ranges::max(stated.box_sides) : 0)};
  }
  if (!request.external.empty()) {
    refuse(R"({}: an external potential needs box.boundary = "isolated", and this box is periodic)",
           request.external.begin()->first);
  }
  const double size = periodic_size(request, stated, cosmology.factor_of_h(), remarks);
  return {{size, boundary}, size};
}

}  // namespace gpusim
