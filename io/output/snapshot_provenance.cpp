#include "io/config/value_names.hpp"
#include "io/output/snapshot_format.hpp"
#include "io/version.hpp"

namespace gpusim {

void write_units(const hdf5::Object& object, const CgsUnits& units) {
  object.write_scalar("UnitLength_in_cm", units.length_cm);
  object.write_scalar("UnitMass_in_g", units.mass_g);
  object.write_scalar("UnitVelocity_in_cm_per_s", units.velocity_cm_per_s);
}

void write_cosmology_and_units(const hdf5::Object& object, const Universe& universe) {
  if (universe.units) write_units(object, *universe.units);
  object.write_scalar("ComovingIntegrationOn", universe.cosmology ? 1 : 0);
  if (!universe.cosmology) return;
  object.write_scalar("Omega0", universe.cosmology->omega_m);
  object.write_scalar("OmegaLambda", universe.cosmology->omega_lambda);
  object.write_scalar("HubbleParam", universe.cosmology->h);
}

void write_provenance(const hdf5::Group& root, const SnapshotInfo& info, std::int64_t count) {
  constexpr int format_version = 1;
  const Universe& universe = info.universe;
  const hdf5::Group group = root.create_group("gpusim");
  group.write_scalar("FormatVersion", format_version);
  group.write_text("Format", config::format_names.at(static_cast<int>(info.output.format)));
  group.write_text("Version", version());
  group.write_text("Commit", commit());
  group.write_text("Config", info.config_toml);
  if (info.set) {
    std::int64_t total = 0;
    for (const TypeTotal& type : info.set->types) total += type.count;
    group.write_scalar("NumFiles", info.set->files);
    group.write_scalar("NumPart_ThisFile", count);
    group.write_scalar("NumPart_Total", total);
  }
  group.write_scalar("BoxSize", stated_box_size(info));
  group.write_scalar("Isolated", universe.isolated ? 1 : 0);
  if (universe.isolated && info.mesh > 0) {
    group.write_scalar("MeshSize", universe.box_size);
    group.write_array("MeshCentre", std::vector(universe.origin.begin(), universe.origin.end()));
  }
  group.write_scalar("Time", info.time);
  group.write_scalar("G", universe.gravitational_constant);
  group.write_scalar("ComovingIntegrationOn", universe.cosmology ? 1 : 0);
  if (universe.units) write_units(group, *universe.units);
  if (const auto& cosmology = universe.cosmology) {
    group.write_scalar("HubbleConstant", universe.hubble_constant);
    group.write_scalar("Omega0", cosmology->omega_m);
    group.write_scalar("OmegaLambda", cosmology->omega_lambda);
    group.write_scalar("OmegaBaryon", cosmology->omega_b);
    group.write_scalar("HubbleParam", cosmology->h);
    group.write_scalar("SpectralIndex", cosmology->n_s);
    group.write_scalar("Sigma8", cosmology->sigma8);
    if (cosmology->sigma8_is_of_matter) group.write_text("Sigma8Of", "matter");
    group.write_scalar("W0", cosmology->w0);
    group.write_scalar("Wa", cosmology->wa);
    group.write_scalar("CMBTemperature", cosmology->t_cmb);
    group.write_scalar("NEff", cosmology->n_eff);
    if (cosmology->has_massive_neutrinos()) group.write_array("NeutrinoMasses", cosmology->m_nu);
  }
}

}  // namespace gpusim
