#include "tests/kernels/kernel_fixture.hpp"

#include <cstdlib>
#include <random>

#include "kernels/backend/mpi/world.hpp"
#include "layouts/mappings/soa.hpp"

namespace gpusim::test {
namespace {

class World final : public testing::Environment {
 public:
  static inline Ranks ranks;

  void SetUp() override {
    if (is_launched_with_others()) ranks = start_ranks();
  }
  void TearDown() override {
    end_ranks(ranks, {}, [](const std::string& /*fault*/) {});
  }
};

const testing::Environment* const environment = testing::AddGlobalTestEnvironment(new World);

/// Between two stores of the same layout and capacity, one of which is on the host.
void copy_columns(Device& device, ParticleStore& to, ParticleStore& from) {
  for (int c = 0; c < kFieldCount; ++c) {
    device.copy(to.column(c).data(), from.column(c).data(), from.column(c).bytes());
  }
  device.synchronize();
}

}  // namespace

Ranks world() { return World::ranks; }

std::vector<Particle> clustered(int count) {
  std::mt19937 random(count);
  std::uniform_real_distribution<float> uniform;
  std::normal_distribution<float> normal;
  const MeshGeometry box(4, 1);
  std::vector<Particle> particles;
  for (int i = 0; i < count; ++i) {
    const auto coordinate = [&] {
      return box.wrap_coordinate(i % 3 == 0   ? 0.02F * normal(random)
                                 : i % 3 == 1 ? 0.4F + 0.05F * normal(random)
                                              : uniform(random));
    };
    particles.push_back({{coordinate(), coordinate(), coordinate()},
                         {normal(random), normal(random), normal(random)},
                         std::rint(0x1p18F * std::pow(40.0F, uniform(random))),
                         static_cast<Row>(i)});
  }
  return particles;
}

Problem problem_of(const std::vector<Particle>& particles, Method method, int side) {
  Problem problem{std::ssize(particles), MeshGeometry(side, 1), 2, {}, 0};
  problem.method = method;
  for (const Particle& p : particles)
    problem.total_fixed_mass += static_cast<std::uint64_t>(p.mass);
  return problem;
}

Point separation(const Vec3& a, const Vec3& b) {
  return {double{b.x} - a.x, double{b.y} - a.y, double{b.z} - a.z};
}

Point nearest_image(Point d) {
  for (double& x : d) x -= std::round(x);
  return d;
}

double length(const Point& d) { return std::sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]); }

void KernelTest::SetUp() {
  try {
    device_ = GetParam() == DeviceKind::gpu ? open_gpu(node_ranks().rank) : open_cpu();
  } catch (const NoGpu& why) {
    if (std::getenv("GPUSIM_REQUIRE_GPU") != nullptr) FAIL() << why.what();
    GTEST_SKIP() << why.what();
  }
}

ParticleStore KernelTest::upload(const std::vector<Particle>& particles, const Mapping& mapping,
                                 const std::vector<std::uint64_t>* global_indices) {
  const std::int64_t count = std::ssize(particles);
  const auto cpu = open_cpu();
  ParticleStore host(*cpu, mapping, count, {.with_mass = true});
  const AnyView view = host.view();
  for (std::int64_t slot = 0; slot < count; ++slot) {
    for (int axis = 0; axis < 3; ++axis) {
      view[position_field(axis)].set(slot, particles[slot].position[axis]);
      view[velocity_field(axis)].set(slot, particles[slot].velocity[axis]);
    }
    view[Field::mass].set(slot, particles[slot].mass);
    view[Field::row][slot] = particles[slot].row;
  }
  ParticleStore store(*device_, mapping, count,
                      {.with_mass = true, .with_global_indices = global_indices != nullptr});
  if (global_indices)
    device_->copy(store.global_indices().of_row, global_indices->data(),
                  count * sizeof(std::uint64_t));
  copy_columns(*device_, store, host);
  return store;
}

ParticleStore KernelTest::upload(const std::vector<Particle>& particles) {
  return upload(particles, SoaLayout::mapping);
}

std::vector<Particle> KernelTest::read(ParticleStore& particles) {
  const auto cpu = open_cpu();
  ParticleStore host(*cpu, particles.mapping(), particles.capacity(), {.with_mass = true});
  copy_columns(*device_, host, particles);
  const AnyView view = host.view();
  std::vector<Particle> found;
  for (std::int64_t slot = 0; slot < particles.count(); ++slot) {
    found.push_back({view.position(slot), view.velocity(slot), view[Field::mass].get(slot),
                     view[Field::row][slot]});
  }
  return found;
}

}  // namespace gpusim::test
