#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/formats.hpp"
#include "io/input/gadget/own_record.hpp"

namespace gpusim {
namespace {

constexpr int newest_format_version = 1;

double required(const hdf5::Group& group, const std::string& name) {
  const std::optional<double> value = group.number(name);
  if (!value) refuse("{}: the attribute {} is missing", group.where(), name);
  return *value;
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

  FileFacts facts = read_own_record(*group);
  facts.format = fmt::format("gpusim snapshot, {} format", format);
  const Config run = read_run_config(*group);
  facts.gravity = run.gravity;
  facts.external = run.external;
  facts.is_evolved =
      run.time.start && std::abs(*facts.time - *run.time.start) > 1e-9 * std::abs(*facts.time);
  if (facts.comoving == Comoving::yes) {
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
