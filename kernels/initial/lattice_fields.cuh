#pragma once

#include <memory>

#include "kernels/initial/stored_noise.cuh"
#include "kernels/particles/encode_blocks.cuh"

// Perturbation theory for compact particles has one mesh. The particles stand in for all others:
// each of their six components can hold a field, rounded as a displacement or a velocity is.

namespace gpusim::compact_lpt {

using lpt::Complex;

/// Leaves a field where it is.
struct NoSink {
  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t /*index*/) const { return {}; }
  GPUSIM_HD void take(std::int64_t /*index*/, const Int3& /*pair*/, Complex /*cells*/,
                      Complex /*loaded*/) const {}
};

/// The mesh's own modes, in the place of the density's.
struct MeshModes : lpt::DensityModes {
  const Complex* modes;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t index) const { return modes[index]; }
  [[nodiscard]] GPUSIM_HD static Complex at(const Int3& /*n*/, int /*squared*/, Complex loaded) {
    return loaded;
  }
};

class LatticeFields {
 public:
  /// The modes of noise that is not the seed's wait in the host's memory.
  LatticeFields(const LptSpec& spec, ParticleStore& store)
      : particles(store),
        device(store.device()),
        lattice(spec.per_side, spec.box, device.kind() == DeviceKind::gpu ? 2 : 8),
        amplitudes(device, spec.amplitudes),
        mesh(device, lattice.words()),
        noise(device, spec.noise.is_stored() ? lattice.words() / 2 : 0, MemorySpace::staging),
        fft(make_fft3d(device, lattice, mesh.data())),
        drawn{lattice, amplitudes.data(), spec.seed, spec.fixed, spec.paired, false} {
    if (spec.noise.is_stored())
      lpt::StoredNoise{device, *fft, drawn, spec.noise, mesh.data(), noise.data()}.fill();
  }

  template <class Use>
  void with_density(Use use) const {
    lpt::with_density(drawn, noise.data(), use);
  }

  /// Fills the mesh with the field that those modes make of the first-order density.
  template <class Modes>
  void of_density(const Modes& modes) const {
    with_density([&](const auto& density) { transform(density, modes); });
  }

  /// Likewise of the field in the mesh, but that it grows by the number of cells.
  template <class Modes>
  void of_mesh(const Modes& modes) const {
    fft->forward(mesh.data());
    transform(MeshModes{drawn, reinterpret_cast<const Complex*>(mesh.data())}, modes);
  }

  /// Turns the density in the mesh into its displacement along an axis.
  void displace_mesh(int axis) const {
    const double scale = lattice.box / (2 * M_PI) / static_cast<double>(lattice.cells());
    of_mesh(lpt::DisplacementModes{nullptr, {static_cast<float>(scale), 0}, axis});
  }

  /// As encode_blocks(), for the whole lattice.
  template <class Change>
  void change(unsigned components, const Change& how) const {
    encode_planes(particles, {0, lattice.side}, components, how);
  }

  ParticleStore& particles;
  Device& device;
  MeshGeometry lattice;
  Buffer<float> amplitudes, mesh;
  Buffer<Complex> noise;
  std::unique_ptr<Fft3d> fft;
  lpt::DensityModes drawn;

 private:
  template <class Density, class Modes>
  void transform(const Density& density, const Modes& modes) const {
    stream_each(device, density.count(),
                lpt::Exchange<Density, NoSink, Modes>{
                    density, reinterpret_cast<Complex*>(mesh.data()), {}, modes, false, true});
    fft->inverse(mesh.data());
  }
};

/// Given the second-order source in the mesh, it leaves the velocities of the second and third
/// orders in the particles. Their displacements lack those velocities times the factor returned.
float find_higher_orders(const LatticeFields& fields, const LptSpec& spec);

}  // namespace gpusim::compact_lpt
