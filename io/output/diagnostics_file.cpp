#include "io/output/diagnostics_file.hpp"

#include <string>

#include <fmt/format.h>

namespace gpusim {

std::string diagnostics_line(const DiagnosticsRow& row) {
  std::string text = fmt::format("{},{},{},{},{},{},", row.step, row.time, row.kinetic,
                                 row.potential, row.kinetic + row.potential, row.balance);
  for (const auto& [x, y, z] : {row.momentum, row.angular_momentum}) {
    text += fmt::format("{},{},{},", x, y, z);
  }
  return text + (row.force_error ? fmt::format("{}\n", *row.force_error) : "\n");
}

}  // namespace gpusim
