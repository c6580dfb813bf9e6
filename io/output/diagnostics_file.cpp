#include "io/output/diagnostics_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gpusim {

std::string diagnostics_line(const DiagnosticsRow& row) {
  std::string text = fmt::format("{},{},{},{},{},{},", row.step, row.time, row.kinetic,
                                 row.potential, row.kinetic + row.potential, row.balance);
  for (const auto& [x, y, z] : {row.momentum, row.angular_momentum}) {
    text += fmt::format("{},{},{},", x, y, z);
  }
  return text + (row.force_error ? fmt::format("{}\n", *row.force_error) : "\n");
}

std::string_view diagnostics_heading_with_remnant() {
  static const std::string heading = [] {
    std::string text(kDiagnosticsHeading.substr(0, kDiagnosticsHeading.size() - 1));
    text += ",bound_mass,bound_count,centre_x,centre_y,centre_z,centre_vx,centre_vy,centre_vz";
    for (const double share : Remnant::kShares) text += fmt::format(",radius_{:g}", 100 * share);
    return text + '\n';
  }();
  return heading;
}

std::string diagnostics_line(const DiagnosticsRow& row, const Remnant& remnant) {
  std::string line = diagnostics_line(row);
  line.pop_back();
  if (remnant.count == 0) return line + ",0,0" + std::string(6 + remnant.radii.size(), ',') + '\n';
  return fmt::format("{},{},{},{},{},{}\n", line, remnant.mass, remnant.count,
                     fmt::join(remnant.centre, ","), fmt::join(remnant.velocity, ","),
                     fmt::join(remnant.radii, ","));
}

}  // namespace gpusim
