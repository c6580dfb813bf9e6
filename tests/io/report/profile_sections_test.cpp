#include "io/report/profile_sections.hpp"

#include <gtest/gtest.h>

namespace gpusim::html {
namespace {

TEST(ProfileSections, ThePlotsKeepAHoleAndLeaveOutACompanion) {
  TypeProfile disc{.type = 2, .bar = {.aperture = 2.5}};
  for (const double density : {5.0, 9.0, 4.0, 2.0, 1.0, 3.0, 0.5}) {
    const auto inner = static_cast<double>(disc.bins.size());
    disc.bins.push_back({.radius = inner + 0.5,
                         .inner = inner,
                         .outer = inner + 1,
                         .count = 100,
                         .density = density,
                         .ring_count = 100,
                         .surface_density = density,
                         .height = 1});
  }
  const ProfileSummary summary = summarise({.types = {disc}, .disc = 0});
  for (const ProfileSummary::Bin& bin : summary.types[0].bins) {
    EXPECT_EQ(bin.density > 0, bin.radius < 5);
    EXPECT_EQ(bin.height > 0, bin.radius < 5);
  }
}

}  // namespace
}  // namespace gpusim::html
