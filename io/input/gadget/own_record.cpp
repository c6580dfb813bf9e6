#include "io/input/gadget/own_record.hpp"

#include <algorithm>

#include "io/input/fault.hpp"
#include "io/input/gadget/epoch.hpp"
#include "io/input/gadget/hdf5_header.hpp"

namespace gpusim {
namespace {

double recorded(const hdf5::Group& group, const std::string& name) {
  const std::optional<double> value = group.number(name);
  if (!value) refuse("{}: the attribute {} is missing", group.where(), name);
  return *value;
}

CosmologyConfig recorded_cosmology(const hdf5::Group& group) {
  const double t_cmb = group.number("CMBTemperature").value_or(0);
  const std::vector<double> masses = group.numbers("NeutrinoMasses");
  if (masses.size() > 3 || !std::ranges::all_of(masses, [](double m) { return m >= 0 && m <= 2; }))
    refuse("{}: NeutrinoMasses must be up to three masses from 0 to 2 eV", group.where());
  return {.omega_m = recorded(group, "Omega0"),
          .omega_lambda = without_token(recorded(group, "OmegaLambda")),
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

}  // namespace

FileFacts read_own_record(const hdf5::Group& group) {
  FileFacts facts;
  facts.box_sides = read_box_sides(group);
  facts.isolated = group.number("Isolated").value_or(0) != 0;
  facts.time = recorded(group, "Time");
  facts.units = read_gadget_units(group);
  facts.gravitational_constant = recorded(group, "G");
  facts.comoving = recorded(group, "ComovingIntegrationOn") != 0 ? Comoving::yes : Comoving::no;
  if (facts.comoving == Comoving::no) return facts;
  facts.cosmology = recorded_cosmology(group);
  facts.hubble_constant = recorded(group, "HubbleConstant");
  facts.conventions_are_stated = true;
  return facts;
}

}  // namespace gpusim
