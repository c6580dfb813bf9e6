#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "io/cgs.hpp"
#include "io/output/snapshot_format.hpp"

namespace gpusim {
namespace {

constexpr Scaling velocity_scaling{.a = 0.5, .velocity = 1};
constexpr Scaling acceleration_scaling{
    .h = 1, .length = -1, .velocity = 2, .for_pynbody = "U_V^2 U_L^-1 [cm/s^2]"};
constexpr Scaling potential_scaling{.a = -1, .velocity = 2, .for_pynbody = "U_V^2 [cm^2/s^2]"};

void write_header(const hdf5::Group& root, const SnapshotInfo& info,
                  const std::vector<TypeRange>& here, const std::vector<TypeTotal>& totals) {
  constexpr int gadget_type_count = 6;
  const hdf5::Group header = root.create_group("Header");
  write_counts(header, here, totals, gadget_type_count);
  header.write_scalar("NumFilesPerSnapshot", info.set ? info.set->files : 1);
  header.write_scalar("Time", info.time);
  header.write_scalar("Redshift", info.universe.cosmology ? 1 / info.time - 1 : 0);
  // yt looks for these in /Header, and pynbody in /Parameters.
  write_gadget_parameters(header, info.universe, info.time, stated_box_size(info));
  write_gadget_parameters(root.create_group("Parameters"), info.universe, info.time,
                          stated_box_size(info));
}

/// The mass that these rows share, or 0, which sends readers to the dataset Masses.
double table_mass(const ParticleLabels& labels, std::int64_t first, std::int64_t count) {
  if (labels.masses.empty()) return labels.common_mass;
  const auto masses = std::span(labels.masses).subspan(first, count);
  const bool equal =
      std::adjacent_find(masses.begin(), masses.end(), std::not_equal_to()) == masses.end();
  return equal ? masses.front() : 0;
}

}  // namespace

CgsUnits units_for_readers(const Universe& universe) {
  if (universe.units) return *universe.units;
  const double velocity = cgs::kilometre;
  const double length =
      universe.cosmology ? cgs::megaparsec * universe.hubble_constant / 100 : cgs::kiloparsec;
  const double mass =
      universe.gravitational_constant * length * velocity * velocity / cgs::gravitational_constant;
  return {length, mass, velocity};
}

void write_scaling(const hdf5::Dataset& dataset, Scaling scaling, const Universe& universe) {
  const CgsUnits units = units_for_readers(universe);
  dataset.write_scalar("a_scaling", universe.cosmology ? scaling.a : 0);
  dataset.write_scalar("h_scaling", universe.cosmology ? scaling.h : 0);
  dataset.write_scalar("length_scaling", scaling.length);
  dataset.write_scalar("mass_scaling", scaling.mass);
  dataset.write_scalar("velocity_scaling", scaling.velocity);
  const double to_cgs = std::pow(units.length_cm, scaling.length) *
                        std::pow(units.mass_g, scaling.mass) *
                        std::pow(units.velocity_cm_per_s, scaling.velocity);
  dataset.write_scalar("to_cgs", to_cgs);
  if (scaling.for_pynbody.empty()) return;
  dataset.write_text("VarDescription", scaling.for_pynbody);
  dataset.write_scalar("CGSConversionFactor", to_cgs);
  dataset.write_scalar("aexp-scale-exponent", universe.cosmology ? scaling.a : 0);
  dataset.write_scalar("h-scale-exponent", universe.cosmology ? scaling.h : 0);
}

void write_gadget_parameters(const hdf5::Group& group, const Universe& universe, double time,
                             double box_size) {
  // yt takes a run for cosmological exactly when OmegaLambda is not zero.
  constexpr double token_omega_lambda = 1e-30;
  constexpr double gigayear_s = 3.15576e16;
  const CgsUnits units = units_for_readers(universe);
  const auto& cosmology = universe.cosmology;
  group.write_scalar("BoxSize", box_size);
  group.write_scalar("ComovingIntegrationOn", cosmology ? 1 : 0);
  group.write_scalar("UnitLength_in_cm", units.length_cm);
  group.write_scalar("UnitMass_in_g", units.mass_g);
  group.write_scalar("UnitVelocity_in_cm_per_s", units.velocity_cm_per_s);
  if (cosmology) {
    group.write_scalar("Omega0", cosmology->omega_m);
    group.write_scalar("OmegaLambda",
                       cosmology->omega_lambda != 0 ? cosmology->omega_lambda : token_omega_lambda);
    group.write_scalar("OmegaBaryon", cosmology->omega_b);
    group.write_scalar("HubbleParam", cosmology->h);
    group.write_scalar("Hubble", universe.hubble_constant);
  } else {
    group.write_scalar("Omega0", 0.0);
    group.write_scalar("OmegaLambda", 0.0);
    group.write_scalar("HubbleParam", 1.0);
    // Without this, pynbody reports the age of a universe as the time.
    group.write_scalar("Time_GYR", time * units.length_cm / units.velocity_cm_per_s / gigayear_s);
  }
}

void write_counts(const hdf5::Group& header, const std::vector<TypeRange>& here,
                  const std::vector<TypeTotal>& totals, int usual_type_count) {
  const int type_count = std::max(usual_type_count, totals.empty() ? 0 : totals.back().type + 1);
  std::vector<std::uint64_t> counts(type_count);
  std::vector<std::uint64_t> sums(type_count);
  std::vector<double> masses(type_count);
  for (const TypeRange& range : here) counts[range.type] = range.count;
  for (const TypeTotal& total : totals) {
    sums[total.type] = total.count;
    masses[total.type] = total.common_mass;
  }
  header.write_array("NumPart_ThisFile", counts);
  // GADGET-4 reads 64 bits and no high word. SWIFT reads 64 bits, and adds the high word.
  header.write_array("NumPart_Total", sums);
  header.write_array("NumPart_Total_HighWord", std::vector<std::uint32_t>(type_count));
  header.write_array("MassTable", masses);
}

std::vector<TypeTotal> total_by_type(const ParticleLabels& labels) {
  std::vector<TypeTotal> totals;
  std::int64_t first = 0;
  for (const TypeRange& range : labels.types) {
    totals.push_back({range.type, range.count, table_mass(labels, first, range.count)});
    first += range.count;
  }
  return totals;
}

SnapshotColumns create_gadget_format(const hdf5::Group& root, const SnapshotInfo& info,
                                     const ParticleLabels& labels, SnapshotTypes types) {
  const std::vector<TypeTotal> totals = info.set ? info.set->types : total_by_type(labels);
  SnapshotColumns columns;

  std::int64_t first = 0;
  for (const TypeRange& range : labels.types) {
    const auto rows = static_cast<hsize_t>(range.count);
    const hdf5::Group group = root.create_group(fmt::format("PartType{}", range.type));
    const auto reals = [&](const char* name, const hdf5::Shape& shape, Scaling scaling) {
      SnapshotColumn column{group.create_dataset(name, types.real, shape, types.storage), first,
                            range.count};
      write_scaling(column.dataset, scaling, info.universe);
      return column;
    };
    auto& vectors = columns.vectors;
    vectors[VectorField::position].push_back(reals("Coordinates", {rows, 3}, kComovingLength));
    vectors[VectorField::velocity].push_back(reals("Velocities", {rows, 3}, velocity_scaling));
    if (info.universe.cosmology) {
      vectors[VectorField::velocity].back().factor = 1 / std::sqrt(info.time);
    }
    if (info.output.acceleration) {
      vectors[VectorField::acceleration].push_back(
          reals("Acceleration", {rows, 3}, acceleration_scaling));
    }
    if (info.output.potential) {
      columns.potentials.push_back(reals("Potential", {rows}, potential_scaling));
    }
    if (info.output.bound) {
      columns.bound.push_back(
          {group.create_dataset("Bound", hdf5::native_type<std::uint8_t>(), {rows}, types.storage),
           first, range.count});
    }
    columns.ids.push_back(
        {group.create_dataset("ParticleIDs", types.id, {rows}, types.storage), first, range.count});
    if (std::ranges::find(totals, range.type, &TypeTotal::type)->common_mass == 0)
      columns.masses.push_back(reals("Masses", {rows}, kMassScaling));
    first += range.count;
  }
  write_header(root, info, labels.types, totals);
  return columns;
}

}  // namespace gpusim
