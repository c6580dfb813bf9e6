#include <utility>

#include "kernels/initial/third_order.cuh"
#include "kernels/particles/particle_copy.hpp"
#include "kernels/particles/slabs.hpp"

namespace gpusim {
namespace {

using lpt::Complex;

struct PlaceAtRandom {
  AnyView particles;
  MeshGeometry mesh;
  std::uint64_t seed;
  std::int64_t first_row;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const std::int64_t row = first_row + slot;
    const auto words = random_words(seed, RandomStream::uniform_positions,
                                    static_cast<std::uint32_t>(row), row >> 32U, 0);
    GPUSIM_UNROLL
    for (int axis = 0; axis < 3; ++axis) {
      const float x = mesh.wrap_coordinate(unit_interval(words.v[axis]) * mesh.box);
      particles[position_field(axis)].set(slot, x);
      particles[velocity_field(axis)].set(slot, 0);
    }
  }
};

struct AddToVelocity {
  MeshGeometry lattice;
  FieldView velocities;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t /*index*/) const { return {}; }

  GPUSIM_HD void take(std::int64_t /*index*/, const Int3& site, Complex cells,
                      Complex /*loaded*/) const {
    for (int z = 2 * site.z; z < 2 * site.z + 2 && z < lattice.side; ++z) {
      const std::int64_t row = lpt::lattice_row(lattice, {site.x, site.y, z});
      velocities.set(row, velocities.get(row) + (z % 2 == 0 ? cells.re : cells.im));
    }
  }
};

}  // namespace

void generate_uniform(ParticleStore& particles, const MeshGeometry& mesh, std::uint64_t seed,
                      std::int64_t first_row) {
  for_each(particles.device(), particles.count(),
           PlaceAtRandom{particles.view(), mesh, seed, first_row});
  number_rows(particles, 0);
}

LptGenerator::LptGenerator(Device& device, LptSpec spec, const Ranks& ranks)
    : device_(&device),
      spec_(std::move(spec)),
      swaps_modes_(ranks.are_several()),
      // cuFFT is quickest on tight rows; FFTW needs aligned ones.
      lattice_(
          own_planes({spec_.per_side, spec_.box, device.kind() == DeviceKind::gpu ? 2 : 8}, ranks)),
      amplitudes_(device, spec_.amplitudes),
      field_(device, lattice_.words()),
      source_(device, spec_.is_second_order() ? lattice_.words() : 0),
      third_sources_(device, spec_.is_third_order() ? lpt::kThirdSources * lattice_.words() : 0),
      noise_(device, spec_.noise.is_stored() ? lattice_.words() : 0),
      fft_(make_slab_fft(device, lattice_, field_.data(), ranks)) {}

std::uint64_t LptGenerator::bytes_for(int per_side, bool second_order, const Ranks& ranks) {
  const MeshGeometry own = own_planes({per_side, 1}, ranks);
  const std::int64_t amplitudes = 3 * (per_side / 2) * (per_side / 2) + 1;
  return ((second_order ? 2 : 1) * own.words() + amplitudes) * sizeof(float) +
         slab_fft_bytes(own, ranks);
}

std::uint64_t LptGenerator::third_order_bytes(int per_side, const Ranks& ranks) {
  return lpt::kThirdSources * own_planes({per_side, 1}, ranks).words() * sizeof(float);
}

void LptGenerator::generate(ParticleStore& particles) const {
  const lpt::DensityModes drawn{lattice_,    amplitudes_.data(), spec_.seed,
                                spec_.fixed, spec_.paired,       swaps_modes_};
  auto* noise = reinterpret_cast<Complex*>(noise_.data());
  if (spec_.noise.is_stored())
    lpt::StoredNoise{*device_, *fft_, drawn, spec_.noise, field_.data(), noise}.fill();

  auto* source = reinterpret_cast<Complex*>(source_.data());
  lpt::with_density(drawn, noise, [&](const auto& density) {
    if (spec_.is_second_order())
      lpt::find_second_source(*device_, *fft_, density, field_.data(), source);
    if (!spec_.is_third_order())
      lpt::displace(*device_, *fft_, density, field_.data(), source, spec_, particles);
  });
  if (spec_.is_third_order()) {
    lpt::generate_third_order(
        {*device_, *fft_, drawn, noise, field_.data(), source, third_sources_.data()}, spec_,
        particles);
  }
  if (!spec_.extra_velocity_amplitudes.empty()) add_extra_velocities(particles);
  number_rows(particles, 0);
}

void LptGenerator::add_extra_velocities(ParticleStore& particles) const {
  const Buffer<float> amplitudes(*device_, spec_.extra_velocity_amplitudes);
  const lpt::DensityModes drawn{lattice_,    amplitudes.data(), spec_.seed,
                                spec_.fixed, spec_.paired,      swaps_modes_};
  const LptWeights weights{static_cast<float>(spec_.box / (2 * M_PI)), 0};
  lpt::with_density(drawn, reinterpret_cast<Complex*>(noise_.data()), [&](const auto& density) {
    lpt::transform_fields(
        *device_, *fft_, density, field_.data(), 3,
        [&](int axis) {
          return lpt::DisplacementModes{nullptr, weights, axis};
        },
        [&](int axis) {
          return AddToVelocity{lattice_, particles.view()[velocity_field(axis)]};
        });
  });
  device_->synchronize();
}

}  // namespace gpusim
