#pragma once

#include <string>

#include "io/output/bench_report.hpp"

namespace gpusim {

/// The text of bench.html.
std::string bench_page(const BenchReport& report);

}  // namespace gpusim
