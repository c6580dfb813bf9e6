#include "io/output/power_file.hpp"

#include <string>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/output/atomic_file.hpp"
#include "io/output/universe_record.hpp"

namespace gpusim {

void write_power(const std::filesystem::path& file, const PowerSpectrum& spectrum,
                 const Universe& universe, double time) {
  const RecordColumns record = record_as_columns(universe);
  const bool has_multipoles = !spectrum.empty() && spectrum.front().multipoles;
  const bool has_matter = !spectrum.empty() && spectrum.front().matter_power;
  std::string text = fmt::format("k,power,modes{},error,trusted{},time{}\n",
                                 has_multipoles ? ",monopole,quadrupole,hexadecapole" : "",
                                 has_matter ? ",matter_power" : "", record.titles);
  for (const PowerBin& bin : spectrum) {
    text += fmt::format("{:.9g},{:.9g},{}", bin.k, bin.power, bin.modes);
    if (bin.multipoles) text += fmt::format(",{:.9g}", fmt::join(*bin.multipoles, ","));
    text += fmt::format(",{:.3g},{:d}", bin.error, bin.is_trusted);
    if (bin.matter_power) text += fmt::format(",{:.9g}", *bin.matter_power);
    text += fmt::format(",{}{}\n", time, record.values);
  }
  write_text_file(file, text);
}

}  // namespace gpusim
