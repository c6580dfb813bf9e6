#include <cstring>

#include "kernels/backend/arena.hpp"
#include "kernels/halos/halo_structure.hpp"
#include "kernels/halos/sphere_masses.hpp"
#include "kernels/maps/spectrum_meter.hpp"
#include "tests/kernels/kernel_fixture.hpp"

namespace gpusim::test {
namespace {

class BoundedMemory : public KernelTest {
 protected:
  /// It lasts until the next call.
  Device& arena(std::int64_t bytes) {
    arena_.reset();
    memory_ = {*device_, bytes};
    arena_ = open_arena(*device_, memory_.data(), bytes);
    return *arena_;
  }

 private:
  Buffer<char> memory_;
  std::unique_ptr<Device> arena_;
};
GPUSIM_ON_EACH_DEVICE(BoundedMemory);

template <class T>
bool have_same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(T)) == 0;
}

TEST_P(BoundedMemory, AnArenaAllocatesOnlyWhatFitsNoGap) {
  Device& device = arena(4096);
  const std::uint64_t held = device_->held_bytes();
  Buffer<char> first(device, 1000);
  const Buffer<char> second(device, 2048);
  EXPECT_EQ(device.free_bytes(), 1024);
  char* const start = first.data();
  first = {};
  EXPECT_EQ(Buffer<char>(device, 1024).data(), start);
  EXPECT_EQ(device_->held_bytes(), held);
  const Buffer<char> large(device, 1025);
  EXPECT_EQ(device_->held_bytes(), held + 1025);
}

// One clump lies round the box's corner, and the longest links join nearly everything.
TEST_P(BoundedMemory, SlabsChangeNoBitOfTheGroups) {
  const ParticleStore store = upload(clustered(3001));
  const ReadoutSource source{.particles = &store};
  for (const GroupSpec& spec :
       {GroupSpec{1, 0.004F, 2, {}}, GroupSpec{1, 0.02F, 5, {}}, GroupSpec{1, 0.09F, 2, {}},
        GroupSpec{1, 0.7F, 2, {}}, GroupSpec{1, 0.03F, 3, {}, {.heaviest = 0x1p20F}}}) {
    const FoundHalos whole = find_groups(*device_, spec, source, true);
    ASSERT_FALSE(whole.moments.empty());
    for (const int particles : {2900, 1100, 300, 1}) {
      SCOPED_TRACE(testing::Message() << spec.linking_length << ", slabs of " << particles);
      const FoundHalos cut = find_groups(arena(particles * kLinkingBytes), spec, source, true);
      EXPECT_EQ(cut.starts, whole.starts);
      EXPECT_EQ(cut.members, whole.members);
      EXPECT_TRUE(have_same_bits(cut.moments, whole.moments));
    }
  }
}

// An arena within an empty one sees a full device, so the large groups go to staging memory.
TEST_P(BoundedMemory, BatchesChangeNoBitOfTheSubhalos) {
  const ParticleStore store = upload(clustered(3001));
  const ReadoutSource source{.particles = &store};
  const FoundHalos found = find_groups(*device_, {1, 0.012F, 5, {}}, source, false);
  const StructureSpec spec{MeshGeometry(2, 1), {}, 0.001F, true, 5, 1e-7};
  const HaloStructure whole = find_structure(*device_, source, found, spec);
  const Buffer<char> memory(*device_, structure_bytes(40, true));
  const auto small = open_arena(arena(0), memory.data(), memory.bytes());
  const HaloStructure cut = find_structure(*small, source, found, spec);
  EXPECT_GT(whole.subhalos.size(), 5);
  EXPECT_TRUE(have_same_bits(cut.centres, whole.centres));
  const auto values = [](const HaloStructure& structure) {
    std::vector<std::array<double, 8>> all;
    for (const SubhaloMoments& each : structure.subhalos) {
      all.push_back({1.0 * each.halo, 1.0 * each.length, 1.0 * each.most_bound, each.position.x,
                     each.velocity.y, each.fixed_mass, each.half_mass_radius, each.peak_radius});
    }
    return all;
  };
  EXPECT_EQ(values(cut), values(whole));
}

TEST_P(BoundedMemory, SlabsChangeNoBitOfTheSphericalMasses) {
  const std::vector<Particle> particles = clustered(3001);
  const ParticleStore store = upload(particles);
  const Problem problem = problem_of(particles, Method::treepm);
  std::vector<SphereMasses::Centre> centres;
  for (int i = 0; i < 90; ++i) centres.push_back({particles[i].position, 0.004F});
  const auto mean = static_cast<double>(problem.total_fixed_mass);
  const SphereMasses::ForEach densities{30 * mean, 200 * mean, 2000 * mean, 8000 * mean};
  const auto whole = SphereMasses(*device_, store, problem).find(centres, densities);
  EXPECT_GT(whole[0][0], mean / 4);
  for (std::size_t i = 0; i < centres.size(); ++i) {
    for (int sphere = 0; sphere < kSpheres; ++sphere) {
      const double radius = std::cbrt(whole[i][sphere] / (4 * M_PI / 3 * densities[sphere]));
      const auto inside = [&](double factor) {
        double mass = 0;
        for (const Particle& p : particles) {
          if (length(nearest_image(separation(p.position, centres[i].position))) < factor * radius)
            mass += p.mass;
        }
        return mass;
      };
      EXPECT_LE(inside(0.9999), whole[i][sphere]);
      EXPECT_GE(inside(1.0001), whole[i][sphere]);
    }
  }
  for (const int bodies : {2900, 1500, 400}) {
    EXPECT_EQ(
        SphereMasses(arena(bodies * SphereMasses::kBytes), store, problem).find(centres, densities),
        whole);
  }
}

TEST_P(BoundedMemory, PassesGiveTheSpectrumOfWholeMeshes) {
  std::vector<Particle> particles = clustered(3001);
  particles[1].mass = 0x1p34F;  // Its cells carry, and so do those of the crowd on the corner.
  for (std::size_t i = 1500; i < particles.size(); ++i) {
    particles[i].position = {};
    particles[i].mass = 0x1p23F - 1;
  }
  const ParticleStore store = upload(particles);
  for (const int side : {4, 22}) {
    const auto measure = [&](std::optional<std::uint64_t> bytes, float along_z) {
      const SpectrumMeter::Spec spec{problem_of(particles, Method::periodic_mesh),
                                     MeshGeometry(side, 1), true, bytes};
      const Buffer<char> scratch(*device_, SpectrumMeter::scratch_bytes(spec));
      SpectrumMeter meter(*device_, spec, Scratch(scratch.data()));
      const std::vector<Bin> bins = meter.measure_in_redshift_space({.particles = &store}, along_z);
      return std::tuple(bins, meter.large_modes().values, scratch.bytes());
    };
    for (const float along_z : {0.0F, 0.05F}) {
      const auto [whole, whole_modes, whole_bytes] = measure(std::nullopt, along_z);
      const auto [thinnest, thinnest_modes, least_bytes] = measure(0, along_z);
      const std::uint64_t most_bytes = (least_bytes + whole_bytes) / 2;
      const auto [cut, cut_modes, cut_bytes] = measure(most_bytes, along_z);
      EXPECT_LE(cut_bytes, most_bytes);
      EXPECT_TRUE(have_same_bits(cut, thinnest));
      for (std::size_t i = 0; i < whole.size(); ++i) {
        EXPECT_EQ(cut[i].modes, whole[i].modes);
        EXPECT_NEAR(cut[i].power, whole[i].power, 1e-6 * whole[i].power);
        EXPECT_NEAR(cut[i].power_4, whole[i].power_4, 1e-6 * whole[i].power);
      }
      for (std::size_t i = 0; i < whole_modes.size(); ++i) {
        EXPECT_NEAR(cut_modes[i].re, whole_modes[i].re, 3e-6);
        EXPECT_NEAR(cut_modes[i].im, whole_modes[i].im, 3e-6);
      }
    }
  }
}

}  // namespace
}  // namespace gpusim::test
