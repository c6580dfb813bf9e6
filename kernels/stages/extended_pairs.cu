#include "kernels/backend/for_each.cuh"
#include "kernels/pairs/bodies.hpp"
#include "kernels/pairs/cpu_pair_sums.hpp"
#include "kernels/physics/pair_force.hpp"
#include "kernels/stages/extended_stages.hpp"

namespace gpusim {

namespace {

/// A thread takes a target. Those of a warp read the same source, which the cache broadcasts.
template <bool kPotential>
struct SumExtendedPairs {
  const Body* bodies;
  const Vec3* remainders;
  Row count;
  Softening softening;
  Acceleration* accelerations;

  GPUSIM_HD void operator()(std::int64_t row) const {
    const Extended<Vec3> target{bodies[row].position, remainders[row]};
    const float softening_radius = softening.softening_radius(row);
    Acceleration total{};
    for (Row block = 0; block < count; block += kSourceBlock) {
      Acceleration sum{};
      for (Row other = block; other < count && other < block + kSourceBlock; ++other) {
        const Body source = bodies[other];
        add_softened<Range::whole, kPotential>(
            sum, Extended<Vec3>{source.position, remainders[other]} - target,
            other == row ? 0 : source.mass, softening,
            greater(softening_radius, softening.softening_radius(other)));
      }
      total = total + sum;
    }
    store_acceleration<kPotential>(accelerations[row], total);
  }
};

class ExtendedSources final : public SourcesStage {
 public:
  void run(const Bodies& bodies, Wanted wanted) override {
    if (bodies.device().kind() == DeviceKind::cpu) return sum_pairs_on_cpu(bodies, wanted);
    wanted == Wanted::potentials ? sum<true>(bodies) : sum<false>(bodies);
  }

 private:
  template <bool kPotential>
  static void sum(const Bodies& bodies) {
    for_each(bodies.device(), bodies.count(),
             SumExtendedPairs<kPotential>{bodies.data(), bodies.remainders(),
                                          static_cast<Row>(bodies.count()),
                                          bodies.problem().softening, bodies.accelerations()});
  }
};

}  // namespace

std::unique_ptr<SourcesStage> make_extended_sources() {
  return std::make_unique<ExtendedSources>();
}

}  // namespace gpusim
