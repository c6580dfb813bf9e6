#include <gmock/gmock.h>

#include "io/config/config.hpp"
#include "io/error.hpp"

namespace gpusim {
namespace {

const std::string kOldBox =
    "generate.per_side = 27\nbox.size = 10\ncosmology.sigma8 = 0.9\n"
    "gravity = {method = 'treepm', softening = 0.1}\n";

void expect_first_defaults(const Config& config) {
  EXPECT_EQ(config.gravity.mesh, 54);
  EXPECT_EQ(config.gravity.lattice_correction, false);
  EXPECT_FALSE(config.gravity.balance_slabs);
  EXPECT_EQ(config.time.stepping, Stepping::shared);
  EXPECT_EQ(config.particles.precision, PositionPrecision::single);
  EXPECT_FALSE(config.particles.subtract_bulk_velocity);
  EXPECT_EQ(config.cosmology.value().t_cmb, 0);
  EXPECT_EQ(config.time.integrator, Integrator::leapfrog);
}

TEST(OldConfig, OneThatIsStoredWithoutAVersionOrNamesEdition1HasTheFirstDefaults) {
  expect_first_defaults(parse_written_config(kOldBox));
  const Config named =
      parse_config(kOldBox, {"defaults.edition=1", "particles.precision=Auto"}, {}, false);
  expect_first_defaults(named);
  expect_first_defaults(parse_written_config(to_toml(named)));
}

TEST(OldConfig, ItsOwnKeysHold) {
  const Config config = parse_written_config(kOldBox + "time.stepping = 'individual'");
  EXPECT_EQ(config.time.stepping, Stepping::individual);
  EXPECT_EQ(config.cosmology.value().sigma8, 0.9);
}

TEST(OldConfig, TheSigma8BesideATableIsDropped) {
  const Config config = parse_written_config(kOldBox + "generate.spectrum = '/pk.txt'");
  EXPECT_FALSE(config.cosmology.value().sigma8);
}

TEST(OldConfig, Edition2HasTheLeapfrogAndNoOtherExists) {
  EXPECT_EQ(to_toml(parse_config(kOldBox, {"defaults.edition=2.0"}, {}, false)),
            to_toml(parse_config(kOldBox, {"time.integrator=leapfrog"}, {}, false)));
  EXPECT_THAT([] { parse_config(kOldBox, {"defaults.edition=3"}, {}, false); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("defaults.edition: expected")));
}

}  // namespace
}  // namespace gpusim
