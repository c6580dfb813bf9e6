#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "io/output/snapshot_format.hpp"
#include "io/output/swift_cosmology.hpp"
#include "io/output/swift_types.hpp"

namespace gpusim {
namespace {

/// The powers of the base units, and of a, that make a stored value physical.
struct Exponents {
  double length = 0;
  double mass = 0;
  double time = 0;
  double a = 0;
};

/// SWIFT keeps each single number as an array of one.
template <typename T>
void write_number(const hdf5::Object& owner, const std::string& name, T value) {
  owner.write_array(name, std::array{value});
}

double time_unit(const CgsUnits& units) { return units.length_cm / units.velocity_cm_per_s; }

/// SWIFT's lengths and masses are without h.
double hubble_parameter(const Universe& universe) {
  return universe.cosmology ? universe.cosmology->h : 1;
}

double scale_factor_of(const SnapshotInfo& info) { return info.universe.cosmology ? info.time : 1; }

void describe(const hdf5::Dataset& dataset, Exponents exponents, std::string_view description,
              const SnapshotInfo& info) {
  const CgsUnits units = units_for_readers(info.universe);
  const double to_cgs = std::pow(units.length_cm, exponents.length) *
                        std::pow(units.mass_g, exponents.mass) *
                        std::pow(time_unit(units), exponents.time);
  write_number(dataset, "U_L exponent", exponents.length);
  write_number(dataset, "U_M exponent", exponents.mass);
  write_number(dataset, "U_t exponent", exponents.time);
  write_number(dataset, "U_I exponent", 0.0);
  write_number(dataset, "U_T exponent", 0.0);
  write_number(dataset, "a-scale exponent", exponents.a);
  write_number(dataset, "h-scale exponent", 0.0);
  write_number(dataset, "Conversion factor to CGS (not including cosmological corrections)",
               to_cgs);
  write_number(dataset, "Conversion factor to physical CGS (including cosmological corrections)",
               to_cgs * std::pow(scale_factor_of(info), exponents.a));
  dataset.write_text("Description", description);
}

void write_units_and_constants(const hdf5::Group& root, const Universe& universe) {
  const CgsUnits units = units_for_readers(universe);
  for (const char* name : {"Units", "InternalCodeUnits"}) {
    const hdf5::Group group = root.create_group(name);
    write_number(group, "Unit length in cgs (U_L)", units.length_cm);
    write_number(group, "Unit mass in cgs (U_M)", units.mass_g);
    write_number(group, "Unit time in cgs (U_t)", time_unit(units));
    write_number(group, "Unit current in cgs (U_I)", 1.0);
    write_number(group, "Unit temperature in cgs (U_T)", 1.0);
  }
  write_number(root.create_group("PhysicalConstants").create_group("InternalUnits"), "newton_G",
               universe.gravitational_constant);
}

void write_cosmology(const hdf5::Group& group, const SnapshotInfo& info) {
  write_number(group, "Cosmological run", info.universe.cosmology ? 1 : 0);
  write_number(group, "Scale-factor", scale_factor_of(info));
  write_number(group, "Redshift", 1 / scale_factor_of(info) - 1);
  if (info.universe.cosmology) write_swift_cosmology(group, info.universe);
}

/// Under the names of SWIFT's parameter file, and as text. A run that starts here needs these.
void write_parameters(const hdf5::Group& group, const SnapshotInfo& info) {
  const auto write = [&](const std::string& name, double value) {
    group.write_text(name, fmt::format("{}", value));
  };
  write("InitialConditions:periodic", info.universe.isolated ? 0 : 1);
  write("InitialConditions:cleanup_h_factors", 0);
  write("InitialConditions:cleanup_velocity_factors", 0);
  const CgsUnits units = units_for_readers(info.universe);
  write("InternalUnitSystem:UnitLength_in_cgs", units.length_cm);
  write("InternalUnitSystem:UnitMass_in_cgs", units.mass_g);
  write("InternalUnitSystem:UnitVelocity_in_cgs", units.velocity_cm_per_s);
  write("InternalUnitSystem:UnitCurrent_in_cgs", 1);
  write("InternalUnitSystem:UnitTemp_in_cgs", 1);
  write("PhysicalConstants:G", info.universe.gravitational_constant);
  if (info.universe.cosmology)
    write_swift_cosmology_parameters(group, *info.universe.cosmology, info.time);
}

void write_swift_header(const hdf5::Group& header, const SnapshotInfo& info,
                        const std::vector<TypeRange>& here, std::vector<TypeTotal> totals) {
  constexpr int swift_type_count = 7;
  for (TypeTotal& total : totals) total.common_mass = 0;
  write_counts(header, here, totals, swift_type_count);
  header.write_text("Code", "SWIFT");  // Readers know the format by it.
  write_number(header, "Dimension", 3);
  write_number(header, "NumFilesPerSnapshot", info.set ? info.set->files : 1);
  write_number(header, "Flag_Entropy_ICs", 0);
  write_number(header, "Scale-factor", scale_factor_of(info));
  write_number(header, "Redshift", 1 / scale_factor_of(info) - 1);
  const Universe& universe = info.universe;
  const double h = hubble_parameter(universe);
  write_number(header, "Time",
               universe.cosmology ? info.age / (universe.hubble_constant * h) : info.time);
  if (universe.isolated) return;
  const double side = universe.box_size * (1 / h);
  header.write_array("BoxSize", std::array{side, side, side});
}

/// SWIFT needs a box about an isolated system too. It gets one of twice the system's extent, and
/// the shift that takes the particles to its middle.
void write_enclosing_box(const hdf5::Group& root, const std::vector<SnapshotColumn>& positions,
                         double least_side) {
  constexpr std::int64_t piece_rows = 1 << 16;
  std::array<double, 3> low{INFINITY, INFINITY, INFINITY};
  std::array<double, 3> high{-INFINITY, -INFINITY, -INFINITY};
  std::vector<double> piece;
  for (const SnapshotColumn& column : positions) {
    for (std::int64_t first = 0; first < column.rows; first += piece_rows) {
      piece.resize(3 * std::min(piece_rows, column.rows - first));
      column.dataset.read_rows(first, piece.size() / 3, piece.data());
      for (std::size_t i = 0; i < piece.size(); ++i) {
        low[i % 3] = std::min(low[i % 3], piece[i]);
        high[i % 3] = std::max(high[i % 3], piece[i]);
      }
    }
  }
  if (piece.empty()) low = high = {};
  const double side =
      2 * std::max({least_side, high[0] - low[0], high[1] - low[1], high[2] - low[2]});
  const auto shift = [&](int axis) { return side / 2 - std::midpoint(low[axis], high[axis]); };
  root.open_group("Header").write_array("BoxSize", std::array{side, side, side});
  root.open_group("Parameters")
      .write_text("InitialConditions:shift",
                  fmt::format("[{}, {}, {}]", shift(0), shift(1), shift(2)));
}

/// pynbody and yt look into these groups before they read any particle.
void write_groups_for_readers(const hdf5::Group& root, const SnapshotInfo& info,
                              const std::vector<TypeTotal>& totals) {
  write_number(root.create_group("Policy"), "cosmological integration",
               info.universe.cosmology ? 1 : 0);
  root.create_group("HydroScheme").close();
  root.create_group("SubgridScheme").close();
  const hdf5::Group counts = root.create_group("Cells").create_group("Counts");
  for (const TypeTotal& total : totals)
    counts.write_dataset(fmt::format("PartType{}", total.type), std::vector{total.count});
}

/// Where types are merged, gpusim's reader finds their own counts here.
void write_type_counts(const hdf5::Group& group, const std::vector<TypeTotal>& totals) {
  std::vector<std::uint64_t> counts(totals.back().type + 1);
  for (const TypeTotal& total : totals) counts[total.type] = total.count;
  group.write_array("TypeCounts", counts);
}

}  // namespace

SnapshotColumns create_swift_format(const hdf5::Group& root, const SnapshotInfo& info,
                                    const ParticleLabels& labels, SnapshotTypes types) {
  const double h = hubble_parameter(info.universe);
  const std::vector<TypeTotal> own_totals = info.set ? info.set->types : total_by_type(labels);
  const bool merges = std::ranges::any_of(own_totals, [&](const TypeTotal& total) {
    return swift_type(info, total.type) != total.type;
  });
  if (merges) write_type_counts(root.open_group("gpusim"), own_totals);
  const std::vector<TypeRange> ranges = in_swift_types(info, labels.types);
  SnapshotColumns columns;
  std::int64_t first = 0;
  for (const TypeRange& range : ranges) {
    const auto rows = static_cast<hsize_t>(range.count);
    const hdf5::Group group = root.create_group(fmt::format("PartType{}", range.type));
    const auto column = [&](const char* name, hid_t type, const hdf5::Shape& shape,
                            Exponents exponents, double factor, std::string_view description) {
      SnapshotColumn made{
          group.create_dataset(name, type, shape, types.storage), first, range.count, {}, factor};
      describe(made.dataset, exponents, description, info);
      return made;
    };
    columns.vectors[VectorField::position].push_back(column(
        "Coordinates", types.real, {rows, 3}, {.length = 1, .a = 1}, 1 / h, "Comoving positions"));
    columns.vectors[VectorField::velocity].push_back(column(
        "Velocities", types.real, {rows, 3}, {.length = 1, .time = -1}, 1, "Peculiar velocities"));
    if (info.output.acceleration) {
      columns.vectors[VectorField::acceleration].push_back(
          column("Accelerations", types.real, {rows, 3}, {.length = 1, .time = -2}, h,
                 "Physical accelerations, without Hubble drag"));
    }
    if (info.output.potential) {
      columns.potentials.push_back(column("Potentials", types.real, {rows},
                                          {.length = 2, .time = -2, .a = -1}, 1,
                                          "Comoving gravitational potentials"));
    }
    if (info.output.bound) {
      columns.bound.push_back(column("Bound", hdf5::native_type<std::uint8_t>(), {rows}, {}, 1,
                                     "1 if bound to the remnant"));
    }
    columns.masses.push_back(column("Masses", types.real, {rows}, {.mass = 1}, 1 / h, "Masses"));
    columns.ids.push_back(column("ParticleIDs", types.id, {rows}, {}, 1, "Identifiers"));
    if (merges) {
      columns.types.push_back(column("OriginalTypes", hdf5::native_type<std::int32_t>(), {rows}, {},
                                     1, "GADGET's type numbers"));
    }
    first += range.count;
  }
  const std::vector<TypeTotal> totals = in_swift_types(info, own_totals);
  write_swift_header(root.create_group("Header"), info, ranges, totals);
  write_units_and_constants(root, info.universe);
  write_cosmology(root.create_group("Cosmology"), info);
  write_parameters(root.create_group("Parameters"), info);
  write_groups_for_readers(root, info, totals);
  if (info.universe.isolated) {
    columns.finish = [&root, radius = info.universe.radius](SnapshotColumns& written) {
      write_enclosing_box(root, written.vectors[VectorField::position], radius);
    };
  }
  return columns;
}

}  // namespace gpusim
