#include <cmath>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "sim/cosmology/eisenstein_hu.hpp"
#include "sim/plan/survey_input.hpp"
#include "tests/io/output/scratch_folder.hpp"

namespace gpusim {
namespace {

/// For a box of 100 Mpc/h, given in kpc/h, and a table from k = 0.05 to 1 if there is a `power`.
std::function<double(double)> spectrum_in_kpc(const std::function<double(double)>& power) {
  const test::ScratchFolder folder;
  std::string table;
  for (int row = 0; power && row <= 200; ++row) {
    const double k = 0.05 * std::pow(20, row / 200.0);
    table += fmt::format("{} {}\n", k, power(k));
  }
  folder.write("table.txt", table);
  folder.write("run.toml", fmt::format(R"(generate = {{ per_side = 8, spectrum = "{}" }}
box.size = 1e5
units.length = "kpc"
time.steps = 0
[cosmology])",
                                       power ? "table.txt" : "eisenstein_hu"));
  return open_input(load_config(folder.path() / "run.toml", {}, {})).facts.linear.spectrum_today();
}

TEST(LinearSpectrumToday, IsInTheRunsUnitsAndGoesOnBeyondATable) {
  const EisensteinHu fit({});
  const auto curved = [&](double k) { return fit.power(k); };
  const auto straight = [](double k) { return 100 * std::pow(k, -1.5); };
  const auto built_in = spectrum_in_kpc(nullptr);
  const auto from_curved = spectrum_in_kpc(curved);
  const auto from_straight = spectrum_in_kpc(straight);
  for (const double k : {1e-9, 1e-3, 0.05, 0.3, 1.0, 20.0, 1e7}) {
    EXPECT_NEAR(built_in(k / 1e3) / (1e9 * curved(k)), 1, 1e-10) << k;
    EXPECT_NEAR(from_curved(k / 1e3) / (1e9 * curved(k)), 1, 1e-3) << k;
    EXPECT_NEAR(from_straight(k / 1e3) / (1e9 * straight(k)), 1, 1e-10) << k;
  }
}

}  // namespace
}  // namespace gpusim
