#include "kernels/backend/for_each.cuh"
#include "kernels/gravity/bodies.hpp"

namespace gpusim {
namespace {

struct PackBody {
  AnyView particles;
  MassSource masses;
  float mass_of_quantum;
  Body* bodies;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    const float quanta = masses.of(particles, slot);
    bodies[particles[Field::row][slot]] = {particles.position(slot), quanta * mass_of_quantum};
  }
};

}  // namespace

Bodies::Bodies(Device& device, const Problem& problem)
    : device_(&device),
      problem_(problem),
      bodies_(device, padded(problem.count)),
      pulls_(device, problem.count) {
  const std::vector<Body> padding(bodies_.size() - problem.count, {{0x1p60F, 0, 0}, 0});
  device.copy(bodies_.data() + problem.count, padding.data(), padding.size() * sizeof(Body));
  device.synchronize();
  device.clear(pulls_.data(), pulls_.bytes());
}

void Bodies::pack(const ParticleStore& particles) {
  for_each(
      *device_, count(),
      PackBody{particles.view(), problem_.masses, problem_.pair_mass_of_quantum(), bodies_.data()});
}

}  // namespace gpusim
