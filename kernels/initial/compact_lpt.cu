#include "kernels/initial/compact_lpt.hpp"
#include "kernels/initial/lattice_fields.cuh"

// The second-order source is summed in the particles' last word. Its displacement, a small
// correction, then waits in their velocities, until the first-order one is added to it.

namespace gpusim {
namespace compact_lpt {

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

/// Adds to an axis's displacement and sets its velocity, each from the field and from the velocity
/// so far.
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
      values.of[each] =
          fmaf(displacement.first, first, fmaf(displacement.second, second, values.of[each]));
      values.of[3 + each] = fmaf(velocity.first, first, velocity.second * second);
    });
  }
};

void sum_second_source(const LatticeFields& fields) {
  const CompactParticles words = fields.particles.pointers().compact.particles;
  fields.with_density([&](const auto& density) {
    lpt::transform_six_fields(
        fields.device, *fields.fft, density, fields.mesh.data(),
        [](int i) { return lpt::TideModes{lpt::kTides[i]}; },
        [&](int i) {
          return AddSquares{words, lpt::kTides[i].weight};
        });
  });
}

void fetch_second_source(const LatticeFields& fields) {
  for_each(fields.device, fields.drawn.count(),
           CopySource{fields.particles.pointers().compact.particles, fields.drawn,
                      reinterpret_cast<Complex*>(fields.mesh.data())});
}

void combine(const LatticeFields& fields, int axis, unsigned components,
             const LptWeights& displacement, const LptWeights& velocity) {
  fields.change(components & 0b001001U << axis,
                Combine{fields.lattice, fields.mesh.data(), axis, displacement, velocity});
}

}  // namespace compact_lpt

void generate_compact(const LptSpec& spec, ParticleStore& particles) {
  using namespace compact_lpt;
  const LatticeFields fields(spec, particles);
  const auto add_first_order = [&](unsigned components, LptWeights position, LptWeights velocity) {
    for (int axis = 0; axis < 3; ++axis) {
      fields.of_density(
          lpt::DisplacementModes{nullptr, {static_cast<float>(spec.box / (2 * M_PI)), 0}, axis});
      combine(fields, axis, components, position, velocity);
    }
  };

  if (spec.is_second_order()) sum_second_source(fields);
  if (spec.is_third_order()) {
    fetch_second_source(fields);
    const float of_velocity = find_higher_orders(fields, spec);
    add_first_order(kAllSix, {spec.position.first, of_velocity}, {spec.velocity.first, 1});
  } else {
    for (int axis = 0; axis < 3 && spec.is_second_order(); ++axis) {
      fetch_second_source(fields);
      fields.displace_mesh(axis);
      combine(fields, axis, kVelocities, {}, {1, 0});
    }
    add_first_order(kAllSix, spec.position, spec.velocity);
  }
  if (!spec.extra_velocity_amplitudes.empty()) {
    fields.device.copy(fields.amplitudes.data(), spec.extra_velocity_amplitudes.data(),
                       fields.amplitudes.bytes());
    add_first_order(kVelocities, {}, {1, 1});
  }
  fields.device.synchronize();
}

CompactLptBytes compact_lpt_bytes(int per_side, const NoiseSpec& noise) {
  const std::uint64_t modes =
      noise.is_stored() ? MeshGeometry(per_side, 1).words() * sizeof(float) : 0;
  return {LptGenerator::bytes_for(per_side, false, {}) + noise.bytes_for(per_side, {}) - modes,
          modes + sizeof(float) * noise.side * noise.side * noise.side};
}

}  // namespace gpusim
