#include "io/text/unit.hpp"

#include <gtest/gtest.h>

#include "io/cgs.hpp"

namespace gpusim {
namespace {

void expect_unit(std::string_view text, double in_cgs, UnitPowers powers, double h_power = 0) {
  const std::optional<StatedUnit> unit = parse_unit(text);
  ASSERT_TRUE(unit && unit->has(powers)) << text;
  EXPECT_NEAR(unit->value->cgs / in_cgs, 1, 1e-12) << text;
  EXPECT_EQ(unit->value->h_power, h_power) << text;
}

TEST(Unit, EverySpellingGivesTheSameUnit) {
  for (const char* text : {"km/s", "km / s", "km s-1", "km.s**-1", "km s^{-1}", "KM/S", "[km/s]",
                           "km s\u207B\u00B9", "1000 meters per second", "1e5*cm/s"}) {
    expect_unit(text, 1e5, velocity_powers);
  }
  for (const char* text : {"1e10 Msun/h", "1e+10 solMass / littleh", "10000000000*Msun/h",
                           "10**10 h^-1 M_sun", "10+10solMass/h", "$10^{10} h^{-1} M_{\\odot}$"}) {
    expect_unit(text, 1e10 * cgs::solar_mass, mass_powers, -1);
  }
  expect_unit("kpccm/h", cgs::kiloparsec, length_powers, -1);
  expect_unit("AU / d", 1.495978707e13 / 86400, velocity_powers);
}

TEST(Unit, WhatIsNotUnderstoodKeepsItsText) {
  for (const char* text :
       {"furlong", "code_length", "km/", "(kpc", "kpc)", "kpc^", "0 kpc", "a.u."}) {
    const std::optional<StatedUnit> unit = parse_unit(text);
    ASSERT_TRUE(unit) << text;
    EXPECT_EQ(unit->text, text);
    EXPECT_FALSE(unit->value) << text;
  }
  const std::string nested(100'000, '(');
  EXPECT_FALSE(parse_unit(nested + "kpc")->value);
}

TEST(Unit, SomeTextsDenyAUnit) {
  for (const char* text : {"", "-", "None", "dimensionless", "N-body"}) {
    EXPECT_FALSE(parse_unit(text)) << text;
  }
}

}  // namespace
}  // namespace gpusim
