#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/bodies.hpp"

namespace gpusim {
namespace {

struct PackBody {
  AnyView particles;
  MassSource masses;
  float fixed_mass_unit;
  PackedBodies packed;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const float fixed_mass = masses.of(particles, slot);
    const Row row = particles[Field::row][slot];
    packed.bodies[row] = {particles.position(slot), fixed_mass * fixed_mass_unit};
    if (packed.remainders != nullptr) packed.remainders[row] = particles.remainder(slot);
  }
};

}  // namespace

Bodies::Bodies(Device& device, const Problem& problem, std::int64_t slots)
    : device_(&device),
      problem_(problem),
      own_count_(problem.count),
      capacity_(problem.count),
      slots_(slots),
      global_indices_(device, index_count(problem)),
      bodies_(device, padded(problem.count - slots)),
      accelerations_(device, slots > 0 ? slots : problem.count),
      remainders_(device, remainder_count(problem, bodies_.size())),
      packed_{bodies_.data(), remainders_.data()} {
  problem_.softening.global_indices = global_indices();
  reader_.packed = bodies_.data();
  reader_.packed_remainders = remainders_.data();
  const std::int64_t packed = problem.count - slots;
  const std::vector<Body> padding(bodies_.size() - packed, {{0x1p60F, 0, 0}, 0});
  if (packed > 0)
    device.copy(bodies_.data() + packed, padding.data(), padding.size() * sizeof(Body));
  device.synchronize();
  device.clear(accelerations_.data(), accelerations_.bytes());
  if (remainders_.size() > 0) device.clear(remainders_.data(), remainders_.bytes());
}

void Bodies::pack(const ParticleStore& particles) {
  if (slots_ > 0) {
    const AnyView view = particles.view();
    reader_ = {view[Field::x],
               view[Field::y],
               view[Field::z],
               view[Field::mass],
               view[Field::row],
               problem_.masses.common,
               problem_.pair_mass_per_unit(),
               particles.count(),
               bodies_.data(),
               view.remainders(),
               remainders_.data()};
    return;
  }
  for_each(*device_, particles.count(),
           PackBody{particles.view(), problem_.masses, problem_.pair_mass_per_unit(), packed_});
}

void Bodies::pack_into(const ParticleStore& particles, const PackedBodies& scratch) {
  pack(particles);
  packed_ = scratch;
  for_each(*device_, particles.count(),
           PackBody{particles.view(), problem_.masses, problem_.pair_mass_per_unit(), scratch});
}

void Bodies::add_copies(const ParticleStore& particles, Neighbours& neighbours,
                        std::int64_t copies) {
  own_count_ = particles.count();
  problem_.count = own_count_ + copies;
  const std::uint64_t* own_global_indices = particles.global_indices().of_row;
  device_->copy(global_indices_.data(), own_global_indices,
                own_count_ * sizeof *own_global_indices);
  neighbours.fetch(particles, own_global_indices, global_indices_.data() + own_count_);
  neighbours.fetch_bodies(particles, bodies_.data() + (own_count_ - reader_.slots));
  if (remainders_.size() > 0)
    neighbours.fetch_remainders(particles, remainders_.data() + (own_count_ - reader_.slots));
}

}  // namespace gpusim
