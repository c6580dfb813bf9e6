#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

#include "kernels/adjoint/patches_on_cpu.cuh"

#ifdef __CUDACC__
#include "kernels/adjoint/patches_on_gpu.cuh"
#endif

namespace gpusim::adjoint {
namespace {

constexpr int kTallies = 64;  ///< So that a GPU's atomics do not queue up at one address.

template <class Pass>
void gather(const Pass& pass, Workspace& work, const LinearPotential& field,
            const Buffer<Tally>& tallies) {
  work.patches.update_boxes(work.particles);
#ifdef __CUDACC__
  if (work.device.kind() == DeviceKind::gpu)
    return on_gpu::gather(pass, work.patches, field, tallies);
#endif
  on_cpu::gather(pass, work.patches, field, tallies.data());
}

template <int Order>
void deposit_force(const DepositForce<Order>& pass, Workspace& work) {
  work.patches.update_boxes(work.particles);
#ifdef __CUDACC__
  if (work.device.kind() == DeviceKind::gpu) return on_gpu::deposit_force(pass, work.patches);
#endif
  on_cpu::deposit_force(pass, work.patches);
}

/// The power of two that takes `largest` to between 2^bits and twice that.
double scale_to_bits(double largest, int bits) {
  return largest > 0 ? std::ldexp(1, bits - std::ilogb(largest)) : 1;
}

}  // namespace

ParticleAdjoints::ParticleAdjoints(Workspace& work)
    : work_(work),
      stride_(padded_count(work.problem.count)),
      values_(work.device, 6 * stride_),
      tallies_(work.device, std::vector<Tally>(kTallies)) {}

std::uint64_t ParticleAdjoints::bytes_for(std::int64_t count) {
  return 6 * padded_count(count) * sizeof(float) + kTallies * sizeof(Tally);
}

void ParticleAdjoints::start(const LinearPotential& field, float factor, float last_drift) {
  const DriftBack back{work_.particles.view(), of_position(), of_velocity(), work_.problem.mesh,
                       last_drift};
  with_order(work_.problem.order, [&](auto order) {
    gather(UndoEnd<order()>{back, factor}, work_, field, tallies_);
  });
  take_tallies();
}

void ParticleAdjoints::clear() {
  work_.device.clear(values_.data(), values_.bytes());
  note_largest(0, 0);
}

void ParticleAdjoints::note_largest(float adjoint, float velocity) {
  if (!(adjoint * velocity < 1e36F)) {
    throw std::runtime_error(
        "the gradient has overflowed: the orbits are too chaotic to be run backwards");
  }
  largest_adjoint_ = adjoint;
  largest_velocity_ = velocity;
}

void ParticleAdjoints::add_gradient(const LinearPotential& field, float factor) {
  with_order(work_.problem.order, [&](auto order) {
    gather(AddGradient<order()>{work_.particles.view(), of_position(), factor}, work_, field,
           tallies_);
  });
}

double ParticleAdjoints::spread_forces(const MeshGeometry& mesh, std::uint64_t* sums) {
  const auto per_unit = static_cast<float>(std::min(scale_to_bits(largest_adjoint_, 28), 0x1p120));
  with_order(work_.problem.order, [&](auto order) {
    deposit_force(
        DepositForce<order()>{work_.particles.view(), of_velocity(), per_unit, mesh, sums}, work_);
  });
  return 1 / double{per_unit};
}

KickSums ParticleAdjoints::step_back(const LinearPotential& potential, const StepBack& step) {
  // That allows for a mean gain of ten times the largest velocity.
  const auto count = static_cast<std::uint64_t>(work_.problem.count);
  const double per_unit = scale_to_bits(double{largest_adjoint_} * largest_velocity_,
                                        57 - static_cast<int>(std::bit_width(count)));
  const DriftBack back{work_.particles.view(), of_position(), of_velocity(), work_.problem.mesh,
                       step.earlier_drift};
  with_order(work_.problem.order, [&](auto order) {
    gather(UndoStep<order()>{back, step.kick, step.damping, per_unit}, work_, potential, tallies_);
  });
  const Tally total = take_tallies();
  const auto sum = [&](std::uint64_t units) {
    return static_cast<double>(static_cast<std::int64_t>(units)) / per_unit;
  };
  return {sum(total.velocity_sum), sum(total.gain_sum)};
}

Tally ParticleAdjoints::take_tallies() {
  Tally total;
  for (const Tally& each : download(work_.device, tallies_.data(), kTallies)) add_to(total, each);
  work_.device.clear(tallies_.data(), tallies_.bytes());
  note_largest(as_float(total.largest_adjoint), as_float(total.largest_velocity));
  return total;
}

}  // namespace gpusim::adjoint
