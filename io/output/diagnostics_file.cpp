#include "io/output/diagnostics_file.hpp"

#include <string>

#include <fmt/format.h>

#include "io/output/atomic_file.hpp"

namespace gpusim {

void write_diagnostics(const std::filesystem::path& file, const std::vector<DiagnosticsRow>& rows) {
  std::string text =
      "step,time,kinetic,potential,total,balance,momentum_x,momentum_y,momentum_z,"
      "angular_momentum_x,angular_momentum_y,angular_momentum_z,force_error\n";
  for (const DiagnosticsRow& row : rows) {
    text += fmt::format("{},{},{},{},{},{},", row.step, row.time, row.kinetic, row.potential,
                        row.kinetic + row.potential, row.balance);
    for (const auto& [x, y, z] : {row.momentum, row.angular_momentum}) {
      text += fmt::format("{},{},{},", x, y, z);
    }
    text += row.force_error ? fmt::format("{}\n", *row.force_error) : "\n";
  }
  write_text_file(file, text);
}

}  // namespace gpusim
