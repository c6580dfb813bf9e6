#include <cmath>
#include <string>

#include <gtest/gtest.h>

#include "io/cgs.hpp"
#include "io/report/bench_page.hpp"
#include "io/report/html.hpp"
#include "io/report/notation.hpp"
#include "io/report/plot.hpp"

namespace gpusim::html {
namespace {

bool holds(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

TEST(Pages, Base64PadsEveryLength) {
  EXPECT_EQ(base64(""), "");
  EXPECT_EQ(base64("\xff"), "/w==");
  EXPECT_EQ(base64("fo"), "Zm8=");
  EXPECT_EQ(base64("foobar"), "Zm9vYmFy");
}

TEST(Pages, NumbersAreSetAsInPrint) {
  EXPECT_EQ(number(-0.25), "−0.25");
  EXPECT_EQ(number(-0.0), "0");
  EXPECT_EQ(number(12345.6), "12,346");
  EXPECT_EQ(number(1.234e14), "1.23×10¹⁴");
  EXPECT_EQ(number(2e-7), "2×10⁻⁷");
}

TEST(Pages, AUnitWithoutANameIsAMultipleOfOne) {
  Universe universe;
  universe.units = CgsUnits{10 * cgs::parsec, cgs::solar_mass, cgs::kilometre};
  const Notation words(universe);
  EXPECT_EQ(words.length_to(-3), "(10 pc)⁻³");
  EXPECT_EQ(words.distance(2), "2 × 10 pc");
  EXPECT_EQ(words.moment(1), "t = 9.778 Myr");
}

TEST(Pages, APlotLeavesOutWhatItCannotShow) {
  const Axis log{"<k>", Scale::log};
  EXPECT_EQ(plot(log, log, {{"none", {{0, 1}, {1, -1}, {NAN, 1}, {1, INFINITY}}}}), "");
  for (const double y : {0.0, 1e-300, -7.0, 1e300}) {
    const std::string svg = plot(log, {"y"}, {{"<flat>", {{1, y}, {1, y}, {-1, 0}}}});
    EXPECT_TRUE(holds(svg, "<polyline") && holds(svg, "&lt;flat&gt;")) << svg;
    EXPECT_FALSE(holds(svg, "nan") || holds(svg, "inf") || holds(svg, "<k>")) << svg;
  }
}

TEST(Pages, ALongSeriesIsThinnedAndKeepsItsSpike) {
  Series series;
  for (int i = 0; i < 100'000; ++i) series.points.push_back({1.0 * i, i == 31'337 ? 800.0 : 1.0});
  const std::string svg = plot({"x"}, {"y"}, {series});
  EXPECT_LT(svg.size(), 20'000U);
  EXPECT_TRUE(holds(svg, ">800<"));
}

TEST(Pages, TheBenchmarkShowsWinnersAndReasonsAsText) {
  BenchReport report;
  report.device_name = "<b>card</b>";
  report.copy_gb_per_s = 100;
  report.stages = {{.group = "deposit",
                    .name = "tiled",
                    .timing = {.median_ms = 2, .bytes = 50'000'000},
                    .winner = true},
                   {.group = "deposit", .name = "other", .skipped = "needs <more>"}};
  const std::string page = bench_page(report);
  for (const char* part :
       {"&lt;b&gt;card", "\"best\">tiled", ">25% <small>mem", "needs &lt;more&gt;"}) {
    EXPECT_TRUE(holds(page, part)) << part;
  }
}

}  // namespace
}  // namespace gpusim::html
