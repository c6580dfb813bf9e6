#include "kernels/pairs/cpu_pair_sums.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {
namespace {

class CachedSources final : public SourcesStage {
 public:
  void run(const Bodies& bodies, Wanted wanted) override { sum_pairs_on_cpu(bodies, wanted); }
};

const Registration shared_cpu_registration({.stage = SourcesStage::kKey,
                                            .name = "shared",
                                            .description = "a tile of sources in the core's cache",
                                            .devices = Devices::cpu,
                                            .default_on = Devices::cpu,
                                            .make = make_stage<CachedSources>});

}  // namespace
}  // namespace gpusim
