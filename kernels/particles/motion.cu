#include "kernels/backend/fold.cuh"
#include "kernels/particles/motion.hpp"

namespace gpusim {
namespace {

GPUSIM_HD Triple<double> widened(const Vec3& v) { return {v.x, v.y, v.z}; }

GPUSIM_HD double square(const Triple<double>& v) { return v.x * v.x + v.y * v.y + v.z * v.z; }

template <int Order>
struct KineticTerm {
  AnyView particles;
  ReadoutSource source;

  GPUSIM_HD std::array<double, 1> operator()(std::int64_t slot) const {
    const auto v = widened(source.velocity<Order>(particles, slot));
    return {{source.masses.of(particles, slot) * square(v)}};
  }
};

template <int Order>
struct MotionTerms {
  AnyView particles;
  ReadoutSource source;

  GPUSIM_HD std::array<double, 8> operator()(std::int64_t slot) const {
    const float fixed_mass = source.masses.of(particles, slot);
    const double m = fixed_mass;
    const auto x = widened(particles.position(slot));
    const auto v = widened(source.velocity<Order>(particles, slot));
    // A pair's energy is in the potentials of both its particles, and an external one in only one.
    const double potential = source.forces.potential<Order>(particles, slot, fixed_mass);
    return {m * square(v),
            m * (potential + source.forces.external_potential(particles, slot)),
            m * v.x,
            m * v.y,
            m * v.z,
            m * (x.y * v.z - x.z * v.y),
            m * (x.z * v.x - x.x * v.z),
            m * (x.x * v.y - x.y * v.x)};
  }
};

struct MassMoment {
  AnyView particles;
  MassSource masses;

  GPUSIM_HD std::array<double, 3> operator()(std::int64_t slot) const {
    const double m = masses.of(particles, slot);
    const auto x = widened(particles.position(slot));
    return {m * x.x, m * x.y, m * x.z};
  }
};

template <int Order>
struct SquaredForces {
  AnyView particles;
  ForceField forces;
  Softening softening;
  float kick;

  GPUSIM_HD std::array<double, 5> operator()(std::int64_t slot) const {
    const auto row = static_cast<Row>(particles.row(slot));
    const double softening_radius = softening.softening_radius(row);
    const Vec3 force = forces.force<Order>(particles, slot);
    const Vec3 long_range = forces.far_acceleration(particles, slot).force;
    return {square(widened(force)) / (softening_radius * softening_radius),
            square(widened(long_range)), square(widened(multiply_add(1, force, long_range))),
            square(widened(multiply_add(kick, force, particles.velocity(slot)))),
            square(widened(force))};
  }
};

}  // namespace

MotionSums sum_motion(const FoldScratch& fold_scratch, const ReadoutSource& source) {
  std::array<double, 8> sums{};
  with_order(source.forces.order, [&](auto order) {
    sums = sum_terms(fold_scratch, source.particles->count(),
                     MotionTerms<order()>{source.particles->view(), source});
  });
  return std::bit_cast<MotionSums>(sums);
}

double sum_twice_kinetic(const FoldScratch& fold_scratch, const ReadoutSource& source) {
  double sum = 0;
  with_order(source.forces.order, [&](auto order) {
    sum = sum_terms(fold_scratch, source.particles->count(),
                    KineticTerm<order()>{source.particles->view(), source})[0];
  });
  return sum;
}

std::array<double, 3> sum_mass_moment(const FoldScratch& fold_scratch,
                                      const ReadoutSource& source) {
  return sum_terms(fold_scratch, source.particles->count(),
                   MassMoment{source.particles->view(), source.masses});
}

LargestForces largest_forces(const FoldScratch& fold_scratch, const ReadoutSource& source,
                             Softening softening) {
  softening.global_indices = source.particles->global_indices();
  std::array<double, 5> squares{};
  with_order(source.forces.order, [&](auto order) {
    squares = largest_magnitudes(
        fold_scratch, source.particles->count(),
        SquaredForces<order()>{source.particles->view(), source.forces, softening, source.kick});
  });
  return {std::sqrt(squares[0]), std::sqrt(squares[1]), std::sqrt(squares[2]),
          std::sqrt(squares[3]), std::sqrt(squares[4])};
}

}  // namespace gpusim
