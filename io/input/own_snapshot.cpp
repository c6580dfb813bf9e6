#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/gadget/epoch.hpp"
#include "io/input/gadget/hdf5_header.hpp"

namespace gpusim {
namespace {

constexpr int newest_format_version = 1;

double required(const hdf5::Group& group, const std::string& name) {
  const std::optional<double> value = group.number(name);
  if (!value) refuse("{}: the attribute {} is missing", group.where(), name);
  return *value;
}

CosmologyConfig read_cosmology(const hdf5::Group& group) {
  const double t_cmb = group.number("CMBTemperature").value_or(0);
  const std::vector<double> masses = group.numbers("NeutrinoMasses");
  if (masses.size() > 3 || !std::ranges::all_of(masses, [](double m) { return m >= 0 && m <= 2; }))
    refuse("{}: NeutrinoMasses must be up to three masses from 0 to 2 eV", group.where());
  return {.omega_m = required(group, "Omega0"),
          .omega_lambda = without_token(required(group, "OmegaLambda")),
          .omega_b = group.number("OmegaBaryon"),
          .h = group.number("HubbleParam"),
          .n_s = group.number("SpectralIndex"),
          .sigma8 = group.number("Sigma8"),
          .w0 = group.number("W0"),
          .wa = group.number("Wa"),
          .t_cmb = t_cmb,
          .n_eff = t_cmb > 0 ? group.number("NEff") : std::nullopt,
          .m_nu = masses,
          .sigma8_of = group.text("Sigma8Of") == "matter" ? Sigma8Of::matter : Sigma8Of::particles};
}

/// The particles stay readable where their config is not, as a later release's may be.
Config read_run_config(const hdf5::Group& group) {
  try {
    const std::optional<std::string> text = group.text("Config");
    return text ? parse_written_config(*text) : Config{};
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

std::optional<FileFacts> read_own_facts(const hdf5::Group& root) {
  const std::optional<hdf5::Group> group = root.find_group("gpusim");
  if (!group || !group->has_attribute("FormatVersion")) return std::nullopt;
  const double version = required(*group, "FormatVersion");
  if (version > newest_format_version) {
    refuse("{}: FormatVersion {} comes from a newer gpusim ({}); this one reads up to {}",
           group->where(), version, group->text("Version").value_or("unknown version"),
           newest_format_version);
  }
  const std::string format = group->text("Format").value_or("");
  if (format != "gadget" && format != "swift" && format != "arrays") {
    refuse("{}: Format is '{}', not gadget, swift or arrays", group->where(), format);
  }

  FileFacts facts;
  facts.format = fmt::format("gpusim snapshot, {} format", format);
  facts.box_sides = read_box_sides(*group);
  facts.isolated = group->number("Isolated").value_or(0) != 0;
  facts.time = required(*group, "Time");
  const Config run = read_run_config(*group);
  facts.gravity = run.gravity;
  facts.external = run.external;
  facts.is_evolved =
      run.time.start && std::abs(*facts.time - *run.time.start) > 1e-9 * std::abs(*facts.time);
  facts.units = read_gadget_units(*group);
  facts.gravitational_constant = required(*group, "G");
  facts.comoving = required(*group, "ComovingIntegrationOn") != 0 ? Comoving::yes : Comoving::no;
  if (facts.comoving == Comoving::yes) {
    facts.cosmology = read_cosmology(*group);
    facts.hubble_constant = required(*group, "HubbleConstant");
    facts.conventions_are_stated = true;
    if (format == "gadget") facts.velocity_convention = VelocityConvention::gadget;
    if (format == "swift") {  // /gpusim is in the run's units, and the datasets are without h.
      facts.per_h = false;
      for (double& side : facts.box_sides) side /= required(*group, "HubbleParam");
    }
  }
  return facts;
}

Piece read_own_piece(const hdf5::Group& root) {
  const std::optional<FileFacts> facts = read_own_facts(root);
  if (!facts) refuse("{}: belongs to another snapshot: gpusim did not write it", root.where());
  const hdf5::Group group = root.open_group("gpusim");
  const double files = group.number("NumFiles").value_or(1);
  if (!(files >= 1 && files < 1e9)) refuse("{}: NumFiles is {}", group.where(), files);
  Piece piece{*facts, {}, static_cast<std::int64_t>(files), {}};
  if (piece.files == 1) return piece;
  const double total = required(group, "NumPart_Total");
  check_particle_count(total > 0 ? total : 0, group.where());
  piece.totals[ParticleBlock().type] = static_cast<std::int64_t>(total);
  return piece;
}

bool holds_no_particles(const hdf5::Group& root) {
  return root.open_group("gpusim").number("NumPart_ThisFile") == 0;
}

}  // namespace gpusim
