#include "kernels/initial/compact_lpt.hpp"
#include "kernels/initial/lpt_passes.cuh"
#include "kernels/particles/encode_blocks.cuh"

// The particles' own memory stands in for the second mesh. The second-order source is summed in
// their last word. Its displacement, a small correction, then waits in their velocities, until
// the first-order one is added to it.

namespace gpusim {
namespace compact_lpt {

using lpt::Complex;

/// Calls visit(the last word, 0 or 1) for the two sites of a complex word of the mesh.
template <class Visit>
GPUSIM_HD void for_both_sites(const CompactParticles& particles, const Int3& pair, Visit visit) {
  repeat<2>([&](int i) {
    const Int3 site{pair.x, pair.y, 2 * pair.z + i};
    if (site.z < particles.side())
      visit(particles.word(particles.row_of(site), particles.width() - 1), i);
  });
}

/// As lpt::SquareSink, into words that start at zero.
struct AddSquares {
  CompactParticles particles;
  float weight;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t /*index*/) const { return {}; }

  GPUSIM_HD void take(std::int64_t /*index*/, const Int3& pair, Complex cells,
                      Complex /*loaded*/) const {
    for_both_sites(particles, pair, [&](Word& sum, int i) {
      const float tide = i == 0 ? cells.re : cells.im;
      sum = as_word(fmaf(weight * tide, tide, as_float(sum)));
    });
  }
};

struct CopySource {
  CompactParticles particles;
  lpt::DensityModes density;
  Complex* field;

  GPUSIM_HD void operator()(std::int64_t index) const {
    Complex cells{};
    for_both_sites(particles, density.site(index),
                   [&](const Word& sum, int i) { (i == 0 ? cells.re : cells.im) = as_float(sum); });
    field[index] = cells;
  }
};

/// Leaves a field where it is.
struct NoSink {
  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t /*index*/) const { return {}; }
  GPUSIM_HD void take(std::int64_t /*index*/, const Int3& /*pair*/, Complex /*cells*/,
                      Complex /*loaded*/) const {}
};

/// Sets an axis's displacement and velocity, each from the field and from the velocity so far.
struct Combine {
  MeshGeometry lattice;
  const float* field;
  int axis;
  LptWeights displacement, velocity;

  GPUSIM_HD void operator()(const Int3& site, std::uint32_t /*slot*/, Six<float>& values) const {
    const float first = field[lattice.index(site.x, site.y, site.z)];
    repeat<3>([&](int each) {
      if (each != axis) return;
      const float second = values.of[3 + each];
      values.of[each] = fmaf(displacement.first, first, displacement.second * second);
      values.of[3 + each] = fmaf(velocity.first, first, velocity.second * second);
    });
  }
};

class Generator {
 public:
  Generator(const LptSpec& spec, ParticleStore& particles)
      : spec_(spec),
        particles_(particles),
        device_(particles.device()),
        lattice_(spec.per_side, spec.box, device_.kind() == DeviceKind::gpu ? 2 : 8),
        amplitudes_(device_, spec.amplitudes),
        field_(device_, lattice_.words()),
        fft_(make_fft3d(device_, lattice_, field_.data())),
        density_{lattice_, amplitudes_.data(), spec.seed, spec.fixed, spec.paired, false} {}

  void generate() {
    if (spec_.is_second_order()) keep_second_order();
    const LptWeights of_density{static_cast<float>(spec_.box / (2 * M_PI)), 0};
    for (int axis = 0; axis < 3; ++axis) {
      find_displacement({nullptr, of_density, axis});
      combine(axis, kDisplacements | kVelocities, spec_.position, spec_.velocity);
    }
    if (!spec_.extra_velocity_amplitudes.empty()) {
      device_.copy(amplitudes_.data(), spec_.extra_velocity_amplitudes.data(), amplitudes_.bytes());
      for (int axis = 0; axis < 3; ++axis) {
        find_displacement({nullptr, of_density, axis});
        combine(axis, kVelocities, {}, {1, 1});
      }
    }
    device_.synchronize();
  }

 private:
  void keep_second_order() {
    const CompactParticles words = particles_.pointers().compact.particles;
    lpt::transform_six_fields(
        device_, *fft_, density_, field_.data(),
        [](int i) { return lpt::TideModes{lpt::kTides[i]}; },
        [&](int i) {
          return AddSquares{words, lpt::kTides[i].weight};
        });
    auto* source = reinterpret_cast<Complex*>(field_.data());
    const double scale = spec_.box / (2 * M_PI) / static_cast<double>(lattice_.cells());
    for (int axis = 0; axis < 3; ++axis) {
      for_each(device_, density_.count(), CopySource{words, density_, source});
      fft_->forward(field_.data());
      find_displacement({source, {0, static_cast<float>(scale)}, axis});
      combine(axis, kVelocities, {}, {1, 0});
    }
  }

  void find_displacement(const lpt::DisplacementModes& modes) const {
    lpt::transform_fields(
        device_, *fft_, density_, field_.data(), 1, [&](int /*field*/) { return modes; },
        [](int /*field*/) { return NoSink{}; });
  }

  void combine(int axis, unsigned components, const LptWeights& displacement,
               const LptWeights& velocity) {
    encode_planes(particles_, {0, lattice_.side}, components & 0b001001U << axis,
                  Combine{lattice_, field_.data(), axis, displacement, velocity});
  }

  const LptSpec& spec_;
  ParticleStore& particles_;
  Device& device_;
  MeshGeometry lattice_;
  Buffer<float> amplitudes_, field_;
  std::unique_ptr<Fft3d> fft_;
  lpt::DensityModes density_;
};

}  // namespace compact_lpt

void generate_compact(const LptSpec& spec, ParticleStore& particles) {
  compact_lpt::Generator(spec, particles).generate();
}

std::uint64_t compact_lpt_bytes(int per_side) {
  return LptGenerator::bytes_for(per_side, false, {});
}

}  // namespace gpusim
