#include "io/output/lightcone_files.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "io/output/product_file.hpp"
#include "io/output/tree_file.hpp"

namespace gpusim {
namespace {

void write_box_shells(const hdf5::Group& root, const std::vector<BoxShell>& shells) {
  std::vector<double> edges{0}, observers;
  hdf5::Dataset rotations = root.create_dataset<double>("BoxRotations", {shells.size(), 3, 3});
  for (std::size_t i = 0; i < shells.size(); ++i) {
    edges.push_back(shells[i].outer_edge);
    observers.insert(observers.end(), shells[i].observer.begin(), shells[i].observer.end());
    rotations.write_rows(i, 1, shells[i].rotation.data());
  }
  rotations.close();
  root.write_dataset("BoxEdges", edges);
  root.write_dataset("BoxObservers", observers, 3);
}

/// write(root, header) adds what is particular to the file.
template <class Write>
void write_cone_file(const std::filesystem::path& file, const Lightcone& cone,
                     const Universe& universe, Write write) {
  constexpr int kFormatVersion = 1;
  write_product_file(file, kFormatVersion, universe,
                     [&](const hdf5::Group& root, const hdf5::Group& header) {
                       header.write_array("Observer", cone.observer);
                       header.write_scalar("Redshift", cone.redshift);
                       header.write_scalar("ObserverTime", 1.0);
                       write_box_shells(root, cone.box_shells);
                       write(root, header);
                     });
}

template <class Read>
void write_maps(const hdf5::Group& root, const char* name, std::size_t count, int nside,
                const Read& read) {
  hdf5::Dataset maps = root.create_dataset<float>(name, {count, hsize_t{12} * nside * nside});
  for (std::size_t i = 0; i < count; ++i) maps.write_rows(i, 1, read(static_cast<int>(i)).data());
  maps.close();
}

}  // namespace

void write_cone_particles(const std::filesystem::path& file, const Lightcone& cone,
                          const Universe& universe) {
  write_cone_file(file, cone, universe, [&](const hdf5::Group& root, const hdf5::Group& header) {
    const std::array<std::uint64_t, 6> counts{0, cone.rows};
    header.write_array("NumPart_ThisFile", counts);
    header.write_array("NumPart_Total", counts);
    header.write_array("MassTable", std::array<double, 6>{0, cone.common_mass});
    if (cone.halos.read) write_table(root.create_group("Halo"), cone.halos, universe);
    if (!cone.particles) return;
    const hdf5::Group group = root.create_group("PartType1");
    std::array datasets{group.create_dataset<float>("Coordinates", {cone.rows, 3}),
                        group.create_dataset<float>("Velocities", {cone.rows, 3}),
                        group.create_dataset<float>("Ascale", {cone.rows}),
                        group.create_dataset<std::uint64_t>("ParticleIDs", {cone.rows})};
    std::optional<hdf5::Dataset> masses;
    if (cone.common_mass == 0) masses = group.create_dataset<float>("Masses", {cone.rows});
    constexpr std::uint64_t kPiece = 1 << 20;
    for (std::uint64_t first = 0; first < cone.rows; first += kPiece) {
      const std::uint64_t count = std::min(kPiece, cone.rows - first);
      const ConeParticles piece = cone.particles(first, count);
      datasets[0].write_rows(first, count, piece.positions.data());
      datasets[1].write_rows(first, count, piece.velocities.data());
      datasets[2].write_rows(first, count, piece.scale_factors.data());
      datasets[3].write_rows(first, count, piece.ids.data());
      if (masses) masses->write_rows(first, count, piece.masses.data());
    }
    for (hdf5::Dataset& dataset : datasets) dataset.close();
    if (masses) masses->close();
  });
}

void write_cone_maps(const std::filesystem::path& file, const Lightcone& cone,
                     const Universe& universe) {
  write_cone_file(file, cone, universe, [&](const hdf5::Group& root, const hdf5::Group& header) {
    const int nside = cone.nside;
    header.write_scalar("Nside", nside);
    header.write_text("Ordering", "RING");
    root.write_dataset("ShellEdges", cone.shell_edges);
    write_maps(root, "Mass", cone.shells, nside, cone.mass);
    if (cone.source_redshifts.empty()) return;
    root.write_dataset("SourceRedshifts", cone.source_redshifts);
    write_maps(root, "Convergence", cone.source_redshifts.size(), nside, cone.convergence);
  });
}

}  // namespace gpusim
