#pragma once

#include "kernels/adjoint/cloud_adjoint.hpp"
#include "kernels/adjoint/particle_adjoints.hpp"
#include "kernels/backend/atomics.hpp"
#include "kernels/physics/push.hpp"

// What the backward passes do to one particle, on either device. A pass has `load`, whose result
// has a position; `Window`, the nodes that it needs; and `use`, which reaches them from the cloud's
// first.

namespace gpusim::adjoint {

/// A model's particles are never compact. Without AnyView's branch for those, a thread's loads are
/// all in flight at once.
GPUSIM_HD Vec3 stored_position(const AnyView& particles, std::int64_t slot) {
  return {particles[Field::x].get(slot), particles[Field::y].get(slot),
          particles[Field::z].get(slot)};
}

GPUSIM_HD Vec3 stored_velocity(const AnyView& particles, std::int64_t slot) {
  const auto along = [&](int axis) { return particles[velocity_field(axis)].get(slot); };
  return {along(0), along(1), along(2)};
}

GPUSIM_HD Word larger(Word a, Word b) { return a > b ? a : b; }

/// The bits of magnitudes order as they do, with NaN above all.
GPUSIM_HD Word largest_magnitude(Word so_far, const Vec3& v) {
  return larger(larger(so_far, as_word(fabsf(v.x))),
                larger(as_word(fabsf(v.y)), as_word(fabsf(v.z))));
}

GPUSIM_HD void add_to(Tally& total, const Tally& more) {
  total.velocity_sum += more.velocity_sum;
  total.gain_sum += more.gain_sum;
  total.largest_adjoint = larger(total.largest_adjoint, more.largest_adjoint);
  total.largest_velocity = larger(total.largest_velocity, more.largest_velocity);
}

/// What a thread notes of the particles that it moves.
struct Notes {
  BoxFinder box;
  Tally tally{};
};

struct PositionAndAdjoint {
  Vec3 position, adjoint;
};

template <int N>
struct AddGradient {
  static constexpr int kOrder = N;
  static constexpr bool kMoves = false;
  using Window = DepositWindow<N>;

  AnyView particles;
  VectorAdjoints of_position;
  float factor;

  [[nodiscard]] GPUSIM_HD PositionAndAdjoint load(std::int64_t slot) const {
    return {stored_position(particles, slot), of_position.get(slot)};
  }

  template <Loops Style, class Field>
  GPUSIM_HD void use(std::int64_t slot, const PositionAndAdjoint& particle, const Cloud<N>& cloud,
                     const Field& field, Notes& /*notes*/) const {
    of_position.set(slot,
                    multiply_add(factor, cloud_gradient<Style>(cloud, field), particle.adjoint));
  }
};

/// The end of a pass that moves: it takes a particle and its adjoints back through a drift.
struct DriftBack {
  AnyView particles;
  VectorAdjoints of_position, of_velocity;
  MeshGeometry mesh;
  float drift;

  GPUSIM_HD void undo_drift(std::int64_t slot, const Vec3& position, const Vec3& velocity,
                            const Vec3& position_adjoint, const Vec3& velocity_adjoint,
                            Notes& notes) const {
    const Vec3 earlier_adjoint = multiply_add(drift, position_adjoint, velocity_adjoint);
    of_position.set(slot, position_adjoint);
    of_velocity.set(slot, earlier_adjoint);
    const auto back = [&](const auto& from) { return drifted(from, velocity, -drift, mesh); };
    notes.box.add(particles.move(slot, position, back), mesh);
    notes.tally.largest_adjoint = largest_magnitude(notes.tally.largest_adjoint, earlier_adjoint);
    notes.tally.largest_velocity = largest_magnitude(notes.tally.largest_velocity, velocity);
  }
};

template <int N>
struct UndoEnd : DriftBack {
  static constexpr int kOrder = N;
  static constexpr bool kMoves = true;
  using Window = DepositWindow<N>;

  float factor;

  struct Loaded {
    Vec3 position, velocity;
  };

  [[nodiscard]] GPUSIM_HD Loaded load(std::int64_t slot) const {
    return {stored_position(particles, slot), stored_velocity(particles, slot)};
  }

  template <Loops Style, class Field>
  GPUSIM_HD void use(std::int64_t slot, const Loaded& end, const Cloud<N>& cloud,
                     const Field& field, Notes& notes) const {
    undo_drift(slot, end.position, end.velocity,
               multiply_add(factor, cloud_gradient<Style>(cloud, field), Vec3{}), {}, notes);
  }
};

template <int N>
struct UndoStep : DriftBack {
  static constexpr int kOrder = N;
  static constexpr bool kMoves = true;
  using Window = GatherWindow<N>;

  float kick, damping;
  double per_unit;  ///< Of the tally's sums.

  struct Loaded {
    Vec3 position, velocity, position_adjoint, velocity_adjoint;
  };

  [[nodiscard]] GPUSIM_HD Loaded load(std::int64_t slot) const {
    return {stored_position(particles, slot), stored_velocity(particles, slot),
            of_position.get(slot), of_velocity.get(slot)};
  }

  template <Loops Style, class Potential>
  GPUSIM_HD void use(std::int64_t slot, const Loaded& after, const Cloud<N>& cloud,
                     const Potential& potential, Notes& notes) const {
    const Vec3& along = after.velocity_adjoint;
    const auto [force, tide] = force_and_tide<Style>(cloud, along, potential);
    notes.tally.velocity_sum += llrint(dot(along, after.velocity) * per_unit);
    notes.tally.gain_sum += llrint(kick * dot(along, force) * per_unit);
    const Vec3 kept = multiply_add(-kick, force, after.velocity);
    const Vec3 velocity{kept.x / damping, kept.y / damping, kept.z / damping};
    repeat<3>([&](int axis) { particles[velocity_field(axis)].set(slot, velocity[axis]); });
    undo_drift(slot, after.position, velocity,
               multiply_add(kick * mesh.cells_per_length, tide, after.position_adjoint),
               {damping * along.x, damping * along.y, damping * along.z}, notes);
  }
};

/// Its shares are whole numbers, whose sum has no order.
template <int N>
struct DepositForce {
  static constexpr int kOrder = N;
  using Window = GatherWindow<N>;

  AnyView particles;
  VectorAdjoints of_velocity;
  float per_unit;  ///< It keeps every component below 2^29.
  MeshGeometry mesh;
  std::uint64_t* sums;  ///< In two's complement.

  [[nodiscard]] GPUSIM_HD PositionAndAdjoint load(std::int64_t slot) const {
    return {stored_position(particles, slot), of_velocity.get(slot)};
  }

  [[nodiscard]] GPUSIM_HD Vec3 in_units(const Vec3& v) const {
    return {per_unit * v.x, per_unit * v.y, per_unit * v.z};
  }

  /// Calls add(i, j, k, share) for each node.
  template <Loops Style, class Add>
  GPUSIM_HD void use(const PositionAndAdjoint& particle, const Cloud<N>& cloud, Add add) const {
    spread_force<Style>(CloudTurns<N>(cloud), in_units(particle.adjoint),
                        [&](int i, int j, const auto& line) {
                          line.for_each([&](int k, std::int32_t share) { add(i, j, k, share); });
                        });
  }

  GPUSIM_HD void add_to_mesh(const Int3& node, std::int64_t share) const {
    atomic_add(sums[mesh.index(node.x, node.y, node.z)], static_cast<std::uint64_t>(share));
  }
};

GPUSIM_HD Int3 wrapped_node(const Int3& first, int i, int j, int k, const MeshGeometry& mesh) {
  return {mesh.wrap(first.x + i), mesh.wrap(first.y + j), mesh.wrap(first.z + k)};
}

/// Returns false, and does nothing, if the window lacks a node.
template <class Pass, class Loaded>
GPUSIM_HD bool gather_in_window(const Pass& pass, std::int64_t slot, const Loaded& particle,
                                const MeshGeometry& mesh, const typename Pass::Window& window,
                                const float* cells, Notes& notes) {
  const auto cloud = cloud_at<Pass::kOrder>(pass.particles, slot, particle.position, mesh);
  const int first = window.locate(cloud.first());
  if (first < 0) return false;
  pass.template use<Loops::unrolled>(
      slot, particle, cloud,
      [&](int i, int j, int k) { return cells[first + window.offset(i, j, k)]; }, notes);
  return true;
}

template <class Pass, class Loaded>
GPUSIM_HD void gather_stray(const Pass& pass, std::int64_t slot, const Loaded& particle,
                            const LinearPotential& field, Notes& notes) {
  const auto cloud = cloud_at<Pass::kOrder>(pass.particles, slot, particle.position, field.mesh);
  const auto at = [&](int i, int j, int k) {
    const Int3 node = wrapped_node(cloud.first(), i, j, k, field.mesh);
    return field(node.x, node.y, node.z);
  };
  pass.template use<Loops::rolled>(slot, particle, cloud, at, notes);
}

template <int Order>
GPUSIM_HD void deposit_stray(const DepositForce<Order>& pass, std::int64_t slot,
                             const PositionAndAdjoint& particle) {
  const auto cloud = cloud_at<Order>(pass.particles, slot, particle.position, pass.mesh);
  pass.template use<Loops::rolled>(particle, cloud, [&](int i, int j, int k, std::int32_t share) {
    pass.add_to_mesh(wrapped_node(cloud.first(), i, j, k, pass.mesh), share);
  });
}

}  // namespace gpusim::adjoint
