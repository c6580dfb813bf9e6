#include "io/output/power_file.hpp"

#include <string>

#include <fmt/format.h>

#include "io/output/atomic_file.hpp"

namespace gpusim {

std::uint64_t write_power(const std::filesystem::path& file, const PowerSpectrum& spectrum) {
  std::string text = "k,power,modes\n";
  for (const PowerBin& bin : spectrum) {
    text += fmt::format("{:.9g},{:.9g},{}\n", bin.k, bin.power, bin.modes);
  }
  write_text_file(file, text);
  return text.size();
}

}  // namespace gpusim
