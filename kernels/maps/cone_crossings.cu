#include <algorithm>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/maps/cone_crossings.hpp"
#include "kernels/physics/healpix.hpp"
#include "kernels/physics/light_shares.hpp"
#include "kernels/physics/pair_force.hpp"
#include "kernels/physics/push.hpp"

namespace gpusim {
namespace {

/// In one piece. It is more than the copies of the deepest cone that is allowed.
constexpr std::int64_t kRowsAtOnce = 1 << 20;

struct Crossing {
  Vec3 position;  ///< In the cone, in the run's units.
  float distance;
  Vec3 displacement;  ///< Of the whole drift, in the box.
};

GPUSIM_HD float value_at(const ConeSweep::Curve& curve, const ConeSweep& sweep, float distance) {
  const float t = greater(lesser((distance - sweep.middle) * sweep.per_half_width, 1), -1);
  float sum = 0;
  repeat<ConeSweep::Curve::kTerms>(
      [&](int i) { sum = fmaf(sum, t, curve.terms[ConeSweep::Curve::kTerms - 1 - i]); });
  return sum;
}

GPUSIM_HD Vec3 corner_of(const Vec3& boxes, const MeshGeometry& mesh, const ConeSweep& sweep) {
  return multiply_add(mesh.box, boxes, Vec3{} - sweep.observer);
}

/// `factor` times a vector of the box, in the cone.
GPUSIM_HD Vec3 in_cone(float factor, const Vec3& v, const ConeSweep& sweep) {
  Vec3 turned{};
  repeat<3>([&](int axis) { turned = multiply_add(v[axis], sweep.axes[axis], turned); });
  return multiply_add(factor, turned, Vec3{});
}

template <class Finder>
struct AddToMaps {
  Finder finder;
  ConeMaps maps;
  MassSource masses;
  int first_place = maps.first % maps.held;  ///< Spares each crossing a division.

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const float mass = masses.of(finder.particles, slot);
    finder(slot, [&](const Crossing& crossing) {
      int shell = maps.shell_at(crossing.distance);
      shell = shell < maps.nearest ? maps.nearest : shell > maps.farthest ? maps.farthest : shell;
      if (shell < maps.first || shell > maps.last) return;
      const std::uint64_t fixed_mass = mass < kLightMass
                                           ? whole_units(mass, Dither(crossing.position))
                                           : static_cast<std::uint64_t>(mass);
      const int place = first_place + shell - maps.first;
      atomic_add(maps.pixels[(place < maps.held ? place : place - maps.held) *
                                 healpix::pixel_count(maps.nside) +
                             healpix::pixel_of(maps.nside, crossing.position)],
                 fixed_mass);
    });
  }
};

template <class Finder>
struct ListCrosser {
  Finder finder;
  GlobalIndices global_indices;
  SortArrays crossers;
  std::uint32_t* counter;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    bool crosses = false;
    finder(slot, [&](const Crossing& /*crossing*/) { crosses = true; });
    if (!crosses) return;
    const std::uint32_t place = take_ticket(counter, 0);
    crossers.keys[place] = global_indices[finder.particles[Field::row][slot]];
    crossers.values[place] = static_cast<std::uint32_t>(slot);
  }
};

/// Counts a crosser's rows; or given `rows`, writes them from where the counts say.
template <class Finder>
struct WriteRows {
  Finder finder;
  MassSource masses;
  const std::uint64_t* global_indices;
  const std::uint32_t* slots;
  std::uint32_t* counts;
  ConeRow* rows;

  GPUSIM_HD void operator()(std::int64_t i) const {
    const ConeSweep& sweep = finder.sweep;
    std::uint32_t found = 0;
    finder(slots[i], [&](const Crossing& crossing) {
      if (rows != nullptr) {
        const float speed = value_at(sweep.speed, sweep, crossing.distance);
        rows[counts[i] + found] = {crossing.position, in_cone(speed, crossing.displacement, sweep),
                                   value_at(sweep.scale_factor, sweep, crossing.distance),
                                   masses.of(finder.particles, slots[i]), global_indices[i]};
      }
      ++found;
    });
    if (rows == nullptr) counts[i] = found;
  }
};

}  // namespace

struct ConeCrossings::Finder {
  AnyView particles;
  MeshGeometry mesh;
  KickDrift update;
  ConeSweep sweep;
  const BoxCopy* copies;
  int copy_count;

  /// Calls visit(crossing) for each copy of the particle that crosses.
  template <class Visit>
  GPUSIM_HD void operator()(std::int64_t slot, Visit visit) const {
    const Vec3 from = particles.position(slot), velocity = particles.velocity(slot);
    const Vec3 to = particles.with_position(
        slot, from, [&](const auto& x) { return in_floats(update.moved(x, velocity, mesh)); });
    const Vec3 displacement = multiply_add(update.drift + update.next_drift, velocity, Vec3{});
    const auto wrapped = [&](int axis) {
      return rintf((from[axis] + displacement[axis] - to[axis]) / mesh.box);
    };
    const Vec3 wraps{wrapped(0), wrapped(1), wrapped(2)};
    // The polynomial of shares runs a little past 0 and 1.
    const float margin = fmaf(1.1F, sqrtf(squared_length(displacement)), sweep.rounding);
    const float nearest = greater(greater(sweep.inner, sweep.near_edge) - margin, 0);
    const float farthest = lesser(sweep.outer, sweep.far_edge + margin);
    const float nearest2 = nearest * nearest, farthest2 = farthest * farthest;
    for (const BoxCopy* copy = copies; copy != copies + copy_count; ++copy) {
      const Vec3 start = multiply_add(1, from, copy->corner);
      const float start2 = squared_length(start);
      if (start2 >= farthest2 || start2 < nearest2) continue;
      const Vec3 end =
          multiply_add(1, to, corner_of(multiply_add(1, wraps, copy->boxes), mesh, sweep));
      if (sweep.inner > 0 && squared_length(end) < sweep.inner * sweep.inner) continue;

      // Each round gains a factor of the speed of light over the particle's.
      Vec3 at = start;
      float distance = sqrtf(start2);
      for (int round = 0; round < 2; ++round) {
        at = multiply_add(value_at(sweep.share, sweep, distance), displacement, start);
        distance = sqrtf(squared_length(at));
      }
      if (distance > sweep.near_edge && distance <= sweep.far_edge)
        visit(Crossing{in_cone(sweep.length_unit, at, sweep), distance, displacement});
    }
  }
};

ConeCrossings::Arrays::Arrays(Scratch& scratch, std::int64_t capacity)
    : crossers{scratch.take<std::uint64_t>(capacity), scratch.take<std::uint32_t>(capacity),
               scratch.take<std::uint64_t>(capacity), scratch.take<std::uint32_t>(capacity)},
      counts(scratch.take<std::uint32_t>(kRowsAtOnce + 1)),
      rows(scratch.take<ConeRow>(kRowsAtOnce)) {}

ConeCrossings::ConeCrossings(Device& device, std::int64_t capacity, bool with_rows, Scratch scratch)
    : device_(&device),
      arrays_(scratch, capacity),
      sort_(device, with_rows ? capacity : 1),
      scan_(device, kRowsAtOnce + 1) {}

void ConeCrossings::begin(const Workspace& work, const KickDrift& update, const ConeSweep& sweep,
                          const std::vector<Vec3>& copies) {
  work_ = &work;
  update_ = update;
  sweep_ = sweep;
  copy_count_ = std::ssize(copies);
  if (copy_count_ > copies_.size()) copies_ = {*device_, 2 * copy_count_ + 512};
  std::vector<BoxCopy> placed;
  placed.reserve(copies.size());
  for (const Vec3& boxes : copies)
    placed.push_back({corner_of(boxes, work.problem.mesh, sweep), boxes});
  device_->copy(copies_.data(), placed.data(), placed.size() * sizeof(BoxCopy));
}

ConeCrossings::Finder ConeCrossings::finder() const {
  return {work_->particles.view(), work_->problem.mesh,          update_, sweep_,
          copies_.data(),          static_cast<int>(copy_count_)};
}

void ConeCrossings::add_to(const ConeMaps& maps) const {
  for_each(*device_, work_->problem.count,
           AddToMaps<Finder>{finder(), maps, work_->problem.masses});
}

void ConeCrossings::list_rows() {
  device_->clear(arrays_.counts, sizeof(std::uint32_t));
  for_each(*device_, work_->problem.count,
           ListCrosser<Finder>{finder(), work_->particles.global_indices(), arrays_.crossers,
                               arrays_.counts});
  listed_ = download(*device_, arrays_.counts, 1)[0];
  listed_done_ = 0;
  if (listed_ > 0) sort_(arrays_.crossers, listed_, work_->problem.global_index_bits);
}

std::vector<ConeRow> ConeCrossings::next_rows() {
  if (has_no_more_rows()) return {};
  const std::int64_t count = std::min(listed_ - listed_done_, kRowsAtOnce / copy_count_);
  WriteRows<Finder> write{finder(),
                          work_->problem.masses,
                          arrays_.crossers.keys + listed_done_,
                          arrays_.crossers.values + listed_done_,
                          arrays_.counts,
                          nullptr};
  listed_done_ += count;
  device_->clear(arrays_.counts + count, sizeof(std::uint32_t));
  for_each(*device_, count, write);
  scan_(arrays_.counts, count + 1);
  write.rows = arrays_.rows;
  for_each(*device_, count, write);
  return download(*device_, arrays_.rows, download(*device_, arrays_.counts + count, 1)[0]);
}

}  // namespace gpusim
