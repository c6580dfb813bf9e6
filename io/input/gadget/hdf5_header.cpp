#include "io/input/gadget/hdf5_header.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "io/input/fault.hpp"
#include "io/input/gadget/epoch.hpp"
#include "io/input/gadget/swift_neutrinos.hpp"
#include "io/input/units/hdf5_units.hpp"

namespace gpusim {
namespace {

using hdf5::Group;
using Spellings = std::initializer_list<const char*>;

constexpr const char* swift_length = "Unit length in cgs (U_L)";

/// Attributes that one code keeps in /Header and another elsewhere. The first group listed wins.
class Attributes {
 public:
  Attributes(const Group& root, Spellings groups) {
    for (const char* name : groups) {
      if (std::optional<Group> group = root.find_group(name)) groups_.push_back(std::move(*group));
    }
  }

  [[nodiscard]] std::optional<double> number(Spellings names) const {
    for (const Group& group : groups_) {
      for (const char* name : names) {
        const std::optional<double> value = group.number(name);
        if (value && !std::isfinite(*value)) {
          refuse("{}: the attribute {} is not finite", group.where(), name);
        }
        if (value) return value;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool has(Spellings names) const {
    for (const Group& group : groups_) {
      for (const char* name : names) {
        if (group.has_attribute(name)) return true;
      }
    }
    return false;
  }

 private:
  std::vector<Group> groups_;
};

std::optional<CgsUnits> read_units(const hdf5::Object& owner, const char* length, const char* mass,
                                   const char* third) {
  if (!owner.has_attribute(length)) return std::nullopt;
  const auto unit = [&](const char* name) {
    const double value = owner.number(name).value_or(0);
    if (!(std::isfinite(value) && value > 0)) {
      refuse("{}: the attribute {} is missing or not positive", owner.where(), name);
    }
    return value;
  };
  return CgsUnits{unit(length), unit(mass), unit(third)};
}

std::optional<CgsUnits> read_any_units(const Group& root, Spellings groups) {
  for (const char* name : groups) {
    const std::optional<Group> group = root.find_group(name);
    if (!group) continue;
    if (auto units =
            read_units(*group, swift_length, "Unit mass in cgs (U_M)", "Unit time in cgs (U_t)")) {
      units->velocity_cm_per_s = units->length_cm / units->velocity_cm_per_s;
      return units;
    }
    if (auto units = read_gadget_units(*group)) return units;
  }
  return std::nullopt;
}

/// GIZMO's attributes have the factor 1/h in them, which a comoving run keeps apart.
std::optional<CgsUnits> read_gizmo_units(const Group& header, const FileFacts& facts) {
  auto units = read_units(header, "UnitLength_In_CGS", "UnitMass_In_CGS", "UnitVelocity_In_CGS");
  if (units) {
    units->length_cm *= facts.cosmology.h.value_or(1);
    units->mass_g *= facts.cosmology.h.value_or(1);
  }
  return units;
}

CosmologyConfig read_cosmology(const Attributes& attributes) {
  CosmologyConfig cosmology{
      .omega_m = attributes.number({"Omega0", "Omega_Matter", "Omega_m"}),
      .omega_lambda = attributes.number({"OmegaLambda", "Omega_Lambda", "Omega_lambda"}),
      .omega_b = attributes.number({"OmegaBaryon", "Omega_Baryon", "Omega_b"}),
      .h = attributes.number({"HubbleParam", "h"}),
      .n_s = attributes.number({"PrimordialIndex"}),
      .sigma8 = attributes.number({"Sigma8"}),
      .w0 = attributes.number({"w_0"}),
      .wa = attributes.number({"w_a"})};
  if (const auto dark = attributes.number({"Omega_cdm"}); dark && !cosmology.omega_m) {
    cosmology.omega_m = *dark + cosmology.omega_b.value_or(0);
  }
  return cosmology;
}

/// The first dataset of that name in any particle type.
std::optional<hdf5::Dataset> any_dataset(const Group& root, Spellings names) {
  for (const std::string& group : root.link_names()) {
    for (const char* name : names) {
      const std::string path = group + '/' + name;
      if (group.starts_with("PartType") && root.kind_of(path) == hdf5::LinkKind::dataset) {
        return root.open_dataset(path);
      }
    }
  }
  return std::nullopt;
}

std::optional<double> exponent_of_a(const std::optional<hdf5::Dataset>& dataset) {
  return dataset ? read_exponent_of_a(*dataset) : std::nullopt;
}

/// Some codes record on each dataset the powers of a and h that make it physical.
void apply_exponents(const Group& root, FileFacts& facts) {
  const auto positions = any_dataset(root, {"Coordinates"});
  const auto velocities = any_dataset(root, {"Velocities", "Velocity"});
  const auto require = [&](std::optional<double> value, double one, double other,
                           std::string_view what) {
    if (value && *value != one && *value != other) {
      refuse("{}: the {} is {}, which is no known convention of a comoving run", root.where(), what,
             *value);
    }
    return value;
  };
  require(exponent_of_a(positions), 1, 1, "exponent of a on Coordinates");
  const auto length_h = require(positions ? read_exponent_of_h(*positions) : std::nullopt, -1, 0,
                                "exponent of h on Coordinates");
  std::optional<double> speed_a = exponent_of_a(velocities);
  // swiftsimio's writer puts 1 where it means 0. SWIFT takes the velocities as peculiar.
  if (speed_a == 1.0 && is_for_swift(root)) speed_a = 0;
  require(speed_a, 0.5, 0, "exponent of a on Velocities");
  if (length_h) facts.per_h = *length_h != 0;
  if (speed_a) {
    facts.velocity_convention =
        *speed_a == 0 ? VelocityConvention::peculiar : VelocityConvention::gadget;
  }
  if (length_h && speed_a) facts.conventions_are_stated = true;
}

std::optional<bool> comoving_flag(const Group& root, const Attributes& attributes) {
  if (const auto flag = attributes.number({"ComovingIntegrationOn", "Cosmological run"})) {
    return *flag != 0;
  }
  const auto positions = any_dataset(root, {"Coordinates"});
  return positions && positions->number("a_scaling") == 0.0 ? std::optional(false) : std::nullopt;
}

/// G in cgs over G in these units.
double unit_of_g(const CgsUnits& units) {
  return units.length_cm * units.velocity_cm_per_s * units.velocity_cm_per_s / units.mass_g;
}

/// In the file's units.
std::optional<double> read_gravitational_constant(const Group& root,
                                                  const std::optional<CgsUnits>& units) {
  const auto own = Attributes(root, {"Cosmology", "Parameters", "Header"})
                       .number({"GravityConstantInternal", "Gravitational_Constant_In_Code_Inits",
                                "Gravitational_Constant_In_Code_Units"});
  if (own > 0.0) return own;
  // SWIFT's is in the units that it ran in, which need not be those that it writes.
  const auto swift = Attributes(root, {"PhysicalConstants/InternalUnits", "Parameters"})
                         .number({"newton_G", "PhysicalConstants:G"});
  if (swift > 0.0) {
    const std::optional<CgsUnits> internal = read_any_units(root, {"InternalCodeUnits"});
    return internal && units ? *swift * (unit_of_g(*internal) / unit_of_g(*units)) : *swift;
  }
  const auto eagle = Attributes(root, {"Constants"}).number({"GRAVITY"});
  if (eagle > 0.0 && units) return *eagle / unit_of_g(*units);
  return std::nullopt;
}

void check_geometry(const Group& root, const Group& header) {
  if (const double dimensions = header.number("Dimension").value_or(3); dimensions != 3) {
    refuse("{}: Dimension is {}, and gpusim works in three", header.where(), dimensions);
  }
  const Attributes build(root, {"Config"});
  for (const std::string stretch : {"LONG_X", "LONG_Y", "LONG_Z"}) {
    if (build.number({stretch.c_str()}).value_or(1) != 1 ||
        build.number({(stretch + "_BITS").c_str()}).value_or(0) != 0) {
      refuse("{}: /Config stretches the box ({}), and gpusim's must be a cube", root.where(),
             stretch);
    }
  }
}

std::string writer_name(const Group& root, const Group& header) {
  if (is_for_swift(root)) {
    return header.text("Code") == "SWIFT" ? "SWIFT snapshot" : "initial conditions for SWIFT";
  }
  if (header.has_attribute("GIZMO_version") || header.has_attribute("UnitLength_In_CGS")) {
    return "GIZMO HDF5";
  }
  if (Attributes(root, {"Config"}).has({"VORONOI"})) return "AREPO HDF5";
  return Attributes(root, {"Parameters"}).has({"ComovingIntegrationOn"}) ? "GADGET-4 HDF5"
                                                                         : "GADGET HDF5";
}

}  // namespace

bool is_for_swift(const Group& root) {
  const Group header = root.open_group("Header");
  const bool least_header = !header.has_attribute("Time") && !header.has_attribute("MassTable") &&
                            header.has_attribute("Flag_Entropy_ICs");
  return header.text("Code") == "SWIFT" || header.has_attribute("Scale-factor") || least_header ||
         Attributes(root, {"Units"}).has({swift_length});
}

std::vector<double> read_box_sides(const hdf5::Object& owner) {
  std::vector<double> sides = owner.numbers("BoxSize");
  if (std::all_of(sides.begin(), sides.end(), [](double side) { return side == 0; })) return {};
  const auto is_length = [](double side) { return std::isfinite(side) && side > 0; };
  if ((sides.size() != 1 && sides.size() != 3) ||
      !std::all_of(sides.begin(), sides.end(), is_length)) {
    refuse("{}: BoxSize must be one positive number or three", owner.where());
  }
  return sides;
}

std::optional<CgsUnits> read_gadget_units(const hdf5::Object& owner) {
  return read_units(owner, "UnitLength_in_cm", "UnitMass_in_g", "UnitVelocity_in_cm_per_s");
}

FileFacts read_hdf5_facts(const Group& root, Remarks& remarks) {
  const Group header = root.open_group("Header");
  const Attributes in_header(root, {"Header"});
  const Attributes anywhere(root, {"Cosmology", "Parameters", "Header"});
  check_geometry(root, header);

  FileFacts facts;
  facts.format = writer_name(root, header);
  facts.box_sides = read_box_sides(header);
  facts.cosmology = read_cosmology(anywhere);
  resolve_epoch({in_header.number({"Time"}), in_header.number({"Redshift"}),
                 in_header.number({"Scale-factor"}), comoving_flag(root, anywhere)},
                facts, remarks);
  facts.units = read_gizmo_units(header, facts);
  if (!facts.units) facts.units = read_any_units(root, {"Units", "Parameters", "Header"});
  facts.may_be_in_kpc = true;
  facts.gravitational_constant = read_gravitational_constant(root, facts.units);
  facts.constant_is_attribute = !(anywhere.number({"GravityConstantInternal"}) > 0.0);

  const bool swift = is_for_swift(root);
  facts.per_h = !swift;
  if (swift) facts.neutrino_type = 6;
  if (!swift && facts.comoving != Comoving::no) {
    facts.velocity_convention = VelocityConvention::gadget;
  }
  if (facts.comoving == Comoving::no || facts.comoving == Comoving::unknown) return facts;

  facts.conventions_are_stated = facts.comoving == Comoving::yes;
  apply_exponents(root, facts);
  // GADGET-4 can run without h: HubbleParam is then 1, and Hubble is not 100 km/s/Mpc.
  if (const auto hubble = anywhere.number({"Hubble"}); hubble > 0.0 && facts.per_h) {
    facts.hubble_constant = hubble;
  }
  facts.omega_radiation = anywhere.number({"Omega_r", "Omega_Radiation"});
  if (const std::optional<Group> writer = root.find_group("ICs_parameters")) {
    facts.writer_assumes_radiation = writer->text("Code").value_or("").starts_with("MUSIC2");
  }
  if (const std::optional<Group> cosmology = root.find_group("Cosmology"))
    read_swift_neutrinos(*cosmology, facts);
  return facts;
}

}  // namespace gpusim
