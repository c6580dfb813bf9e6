#include "io/output/power_file.hpp"

#include <string>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/output/atomic_file.hpp"

namespace gpusim {

void write_power(const std::filesystem::path& file, const PowerSpectrum& spectrum) {
  const bool has_multipoles = !spectrum.empty() && spectrum.front().multipoles;
  std::string text =
      has_multipoles ? "k,power,modes,monopole,quadrupole,hexadecapole\n" : "k,power,modes\n";
  for (const PowerBin& bin : spectrum) {
    text += fmt::format("{:.9g},{:.9g},{}", bin.k, bin.power, bin.modes);
    if (bin.multipoles) text += fmt::format(",{:.9g}", fmt::join(*bin.multipoles, ","));
    text += '\n';
  }
  write_text_file(file, text);
}

}  // namespace gpusim
