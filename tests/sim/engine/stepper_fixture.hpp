#pragma once

#include <cmath>
#include <cstdlib>
#include <memory>
#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "kernels/particles/particle_copy.hpp"
#include "kernels/particles/readout.hpp"
#include "layouts/mappings/soa.hpp"
#include "sim/engine/forces.hpp"

namespace gpusim {

/// Particles in a unit box, with fixed-point masses.
struct Scene {
  int side = 32;
  int order = 2;
  std::vector<Particle> particles{};
  bool equal_masses = false;
  Method method = Method::periodic_mesh;
  bool is_corrected = false;
  Codec codec = Codec::single;

  [[nodiscard]] Problem problem() const {
    Problem problem{std::ssize(particles), MeshGeometry(side, 1), order, {}, 0};
    problem.method = method;
    problem.is_corrected = is_corrected;
    problem.codec = codec;
    problem.cutoff = 5.2F / static_cast<float>(side);
    problem.softening = {false, 2, {0, static_cast<Row>(problem.count / 2)}, {0.01F, 0.004F}};
    if (equal_masses) problem.masses.common = particles[0].mass;
    for (const Particle& p : particles) {
      problem.total_fixed_mass += static_cast<std::uint64_t>(p.mass);
      if (p.mass != std::floor(p.mass)) problem.masses.subunits = 2;
    }
    problem.global_index_bits = 20;
    return problem;
  }
};

/// A third of the particles in a knot on the box's corner, a third in a halo, the rest anywhere.
inline Scene clustered_scene(int count, int side, int order) {
  std::mt19937 random(count);
  std::uniform_real_distribution<float> uniform;
  std::normal_distribution<float> normal;
  const MeshGeometry mesh(side, 1);
  Scene scene{side, order};
  for (int i = 0; i < count; ++i) {
    const auto coordinate = [&] {
      const float x = i % 3 == 0   ? 0.002F * normal(random)
                      : i % 3 == 1 ? 0.4F + 0.05F * normal(random)
                                   : uniform(random);
      return mesh.wrap_coordinate(x);
    };
    const float mass = i == 7 ? 0x1p38F : std::rint(0x1p18F * std::pow(40.0F, uniform(random)));
    scene.particles.push_back({{coordinate(), coordinate(), coordinate()},
                               {normal(random), normal(random), normal(random)},
                               mass,
                               static_cast<Row>(i)});
  }
  return scene;
}

/// Particles with their gravity, and no integrator.
struct Stepper {
  Domain domain;
  Forces forces{domain};

  void order(std::int64_t step, std::int64_t steps_left) { domain.order(step, steps_left); }
  [[nodiscard]] Gravity& gravity() { return forces.gravity(); }
  [[nodiscard]] Workspace& workspace() { return domain.workspace(); }
};

/// Runs each test on the CPU, and on a GPU where there is one.
class OnEachDevice : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override {
    try {
      device_ = GetParam() == DeviceKind::gpu ? open_gpu() : open_cpu();
    } catch (const NoGpu& why) {
      if (std::getenv("GPUSIM_REQUIRE_GPU") != nullptr) FAIL() << why.what();
      GTEST_SKIP() << why.what();
    }
    clock_ = std::make_unique<StageClock>(*device_);
  }

  [[nodiscard]] Pipeline defaults() const { return Pipeline(GetParam()); }

  /// Through the pipeline's own conversion, in two pieces.
  Stepper make_stepper(const Scene& scene, const Pipeline& pipeline) {
    const Problem problem = scene.problem();
    ParticleStore particles(*device_, pipeline.mapping(), problem.count, problem.format());
    const std::int64_t piece = padded_count(problem.count / 2 + 1);
    for (std::int64_t first = 0; first < problem.count; first += piece) {
      const std::int64_t count = std::min(piece, problem.count - first);
      pipeline.make<ConvertStage>(*device_, problem)
          ->run(upload(scene, first, count), count, particles, first);
    }
    if (problem.is_extended()) give_remainders(particles);
    return {{problem, std::move(particles), pipeline, *clock_}};
  }

  std::vector<std::uint64_t> density(Stepper& stepper) {
    const MeshGeometry& mesh = stepper.workspace().problem.mesh;
    const Buffer<std::uint64_t> cells(*device_, mesh.cells());
    read_density(*device_, stepper.gravity().find_density(), 0, mesh.side, cells.data());
    return download(*device_, cells.data(), cells.size());
  }

  std::unique_ptr<Device> device_;
  std::unique_ptr<StageClock> clock_;

 private:
  /// Within the spacing of a periodic box's rounded positions.
  void give_remainders(const ParticleStore& particles) {
    std::mt19937 random(1);
    std::uniform_real_distribution<float> remainder(-0x1p-25F, 0x1p-25F);
    std::vector<float> values(particles.count());
    for (int axis = 0; axis < 3; ++axis) {
      for (float& value : values) value = remainder(random);
      device_->copy(&particles[ExtendedCodec::kColumn](0, axis), values.data(),
                    values.size() * sizeof(float));
      device_->synchronize();
    }
  }

  ParticleStore upload(const Scene& scene, std::int64_t first, std::int64_t count) {
    ParticleStore arrays(*device_, SoaLayout::mapping, count, {!scene.equal_masses});
    for (int field = 0; field < static_cast<int>(Field::row); ++field) {
      std::vector<float> values(arrays.column(field).size());
      if (values.empty()) continue;
      for (std::int64_t i = 0; i < count; ++i) {
        const Particle& p = scene.particles[first + i];
        values[i] = field < 3 ? p.position[field] : field < 6 ? p.velocity[field - 3] : p.mass;
      }
      device_->copy(arrays.column(field).data(), values.data(), arrays.column(field).bytes());
      device_->synchronize();
    }
    number_rows(arrays, first);
    return arrays;
  }
};

#define GPUSIM_TEST_ON_EACH_DEVICE(Suite)                                                \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(DeviceKind::cpu, DeviceKind::gpu), \
                           [](const auto& device) { return kind_name(device.param); })

}  // namespace gpusim
