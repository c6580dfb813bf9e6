#include <cmath>

#include "kernels/backend/for_each.cuh"
#include "kernels/backend/sort.hpp"
#include "kernels/halos/body_boxes.hpp"
#include "kernels/pairs/walk_rules.hpp"
#include "kernels/particles/slot_masses.hpp"

namespace gpusim {
namespace {

struct MakeSphereKey {
  AnyView particles;
  float box;
  SortArrays arrays;

  GPUSIM_HD void operator()(std::int64_t place) const {
    arrays.keys[place] = tree_key(particles.position(arrays.values[place]), box) >> kIdleBits;
  }

  static constexpr unsigned kIdleBits = 3;  ///< Without them, a sort takes a pass less.
};

struct FetchSphereBody {
  AnyView particles;
  SlotMasses masses;
  float subunits;
  const std::uint32_t* slots;
  Body* bodies;

  GPUSIM_HD void operator()(std::int64_t place) const {
    bodies[place] = {particles.position(slots[place]), rintf(masses(slots[place]) * subunits)};
  }
};

GPUSIM_HD BodyBox box_of(const BodyBox& box) { return box; }
GPUSIM_HD BodyBox box_of(const Body& body) {
  return {body.position, body.position, static_cast<std::uint64_t>(body.mass)};
}

template <class Part, int kParts>
struct Enclose {
  const Part* parts;
  std::int64_t count;
  BodyBox* boxes;

  GPUSIM_HD void operator()(std::int64_t index) const {
    BodyBox all = box_of(parts[index * kParts]);
    for (std::int64_t i = index * kParts + 1; i < (index + 1) * kParts && i < count; ++i) {
      const BodyBox part = box_of(parts[i]);
      all = {lesser(all.low, part.low), greater(all.high, part.high),
             all.fixed_mass + part.fixed_mass};
    }
    boxes[index] = all;
  }
};

}  // namespace

BodyBoxes box_bodies(Device& device, const ParticleStore& particles, const BandIndex& index,
                     const Interval& slab, MassSource masses, float period) {
  const AnyView view = particles.view();
  const std::int64_t count = index.count(slab);
  require_sortable(count);
  if (count == 0) return {};
  BodyBoxes all{static_cast<std::uint32_t>(count), {device, count + kBodiesOfBox}, {}};
  {
    const Buffer<std::uint32_t> slots(device, 2 * count);
    auto* keys = reinterpret_cast<std::uint64_t*>(all.bodies.data());
    SortArrays arrays{keys, slots.data(), keys + count, slots.data() + count};
    index.list(slab, arrays.values);
    for_each(device, count, MakeSphereKey{view, period, arrays});
    const ArraySort sort(device, count);
    sort(arrays, count, 3 * kAxisBits - MakeSphereKey::kIdleBits);
    for_each(
        device, count,
        FetchSphereBody{view, {view, masses}, masses.subunits, arrays.values, all.bodies.data()});
  }
  device.clear(all.bodies.data() + count, kBodiesOfBox * sizeof(Body));
  const BoxLevels levels(count);
  all.boxes = Buffer<BodyBox>(device, levels.starts[levels.count]);
  for_each(device, levels.size(0),
           Enclose<Body, kBodiesOfBox>{all.bodies.data(), count, all.boxes.data()});
  for (int level = 1; level < levels.count; ++level) {
    for_each(device, levels.size(level),
             Enclose<BodyBox, kBoxesOfBox>{all.boxes.data() + levels.starts[level - 1],
                                           levels.size(level - 1),
                                           all.boxes.data() + levels.starts[level]});
  }
  return all;
}

}  // namespace gpusim
