#include "io/output/universe_record.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/hdf5/object.hpp"

namespace gpusim {

nlohmann::ordered_json record_as_json(const Universe& universe) {
  nlohmann::ordered_json record;
  record["Isolated"] = universe.isolated ? 1 : 0;
  if (!universe.isolated) record["BoxSize"] = universe.box_size;
  record["G"] = universe.gravitational_constant;
  if (const auto& units = universe.units) {
    record["UnitLength_in_cm"] = units->length_cm;
    record["UnitMass_in_g"] = units->mass_g;
    record["UnitVelocity_in_cm_per_s"] = units->velocity_cm_per_s;
  }
  record["ComovingIntegrationOn"] = universe.cosmology ? 1 : 0;
  if (!universe.cosmology) return record;
  const Cosmology& cosmology = *universe.cosmology;
  record["HubbleConstant"] = universe.hubble_constant;
  record["HubbleParam"] = cosmology.h;
  record["Omega0"] = cosmology.omega_m;
  record["OmegaLambda"] = cosmology.omega_lambda;
  record["OmegaBaryon"] = cosmology.omega_b;
  record["OmegaRadiation"] = cosmology.omega_radiation();
  record["OmegaNeutrinos"] = cosmology.neutrinos(1).density;
  record["SpectralIndex"] = cosmology.n_s;
  record["Sigma8"] = cosmology.sigma8;
  record["W0"] = cosmology.w0;
  record["Wa"] = cosmology.wa;
  record["CMBTemperature"] = cosmology.t_cmb;
  record["NEff"] = cosmology.n_eff;
  if (cosmology.has_massive_neutrinos()) record["NeutrinoMasses"] = cosmology.m_nu;
  if (cosmology.sigma8_is_of_matter) record["Sigma8Of"] = "matter";
  return record;
}

void write_record(const hdf5::Object& object, const Universe& universe) {
  const nlohmann::ordered_json record = record_as_json(universe);
  for (const auto& [name, value] : record.items()) {
    if (value.is_array()) {
      object.write_array(name, value.get<std::vector<double>>());
    } else if (value.is_string()) {
      object.write_text(name, value.get<std::string>());
    } else if (value.is_number_integer()) {
      object.write_scalar(name, value.get<int>());
    } else {
      object.write_scalar(name, value.get<double>());
    }
  }
}

std::vector<std::pair<std::string, std::string>> record_as_numbers(const Universe& universe) {
  std::vector<std::pair<std::string, std::string>> numbers;
  const auto add = [&](std::string name, double value) {
    numbers.emplace_back(std::move(name), fmt::to_string(value));
  };
  const nlohmann::ordered_json record = record_as_json(universe);
  for (const auto& [name, value] : record.items()) {
    if (value.is_number()) add(name, value.get<double>());
  }
  if (const auto& cosmology = universe.cosmology) {
    for (int i = 0; i < 3; ++i) add(fmt::format("NeutrinoMass{}", i + 1), cosmology->m_nu[i]);
    add("Sigma8OfMatter", cosmology->sigma8_is_of_matter ? 1 : 0);
  }
  return numbers;
}

RecordColumns record_as_columns(const Universe& universe) {
  RecordColumns columns;
  for (const auto& [name, value] : record_as_numbers(universe)) {
    columns.titles += ',' + name;
    columns.values += ',' + value;
  }
  return columns;
}

}  // namespace gpusim
