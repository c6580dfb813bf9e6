#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/bodies.hpp"

namespace gpusim {
namespace {

struct PackBody {
  AnyView particles;
  MassSource masses;
  float fixed_mass_unit;
  Body* bodies;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const float fixed_mass = masses.of(particles, slot);
    bodies[particles[Field::row][slot]] = {particles.position(slot), fixed_mass * fixed_mass_unit};
  }
};

}  // namespace

Bodies::Bodies(Device& device, const Problem& problem, std::int64_t slots)
    : device_(&device),
      problem_(problem),
      own_count_(problem.count),
      capacity_(problem.count),
      slots_(slots),
      origins_(device, origin_count(problem)),
      bodies_(device, padded(problem.count - slots)),
      accelerations_(device, slots > 0 ? slots : problem.count),
      with_copies_(device, problem.remainder_count(origin_count(problem))) {
  problem_.softening.origins = origins();
  reader_.packed = bodies_.data();
  const std::int64_t packed = problem.count - slots;
  const std::vector<Body> padding(bodies_.size() - packed, {{0x1p60F, 0, 0}, 0});
  if (packed > 0)
    device.copy(bodies_.data() + packed, padding.data(), padding.size() * sizeof(Body));
  device.synchronize();
  device.clear(accelerations_.data(), accelerations_.bytes());
}

void Bodies::pack(const ParticleStore& particles) {
  remainders_ = particles.remainders();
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
               bodies_.data()};
    return;
  }
  for_each(
      *device_, particles.count(),
      PackBody{particles.view(), problem_.masses, problem_.pair_mass_per_unit(), bodies_.data()});
}

void Bodies::pack_into(const ParticleStore& particles, Body* scratch) {
  pack(particles);
  borrowed_ = scratch;
  for_each(*device_, particles.count(),
           PackBody{particles.view(), problem_.masses, problem_.pair_mass_per_unit(), scratch});
}

void Bodies::add_copies(const ParticleStore& particles, Neighbours& neighbours,
                        std::int64_t copies) {
  own_count_ = particles.count();
  problem_.count = own_count_ + copies;
  const std::uint64_t* own_origins = particles.origins().of_row;
  device_->copy(origins_.data(), own_origins, own_count_ * sizeof *own_origins);
  neighbours.fetch(particles, own_origins, origins_.data() + own_count_);
  neighbours.fetch_bodies(particles, bodies_.data() + (own_count_ - reader_.slots));
  if (!problem_.is_extended) return;
  device_->copy(with_copies_.data(), particles.remainders(), own_count_ * sizeof(Vec3));
  neighbours.fetch(particles, particles.remainders(), with_copies_.data() + own_count_);
  remainders_ = with_copies_.data();
}

}  // namespace gpusim
