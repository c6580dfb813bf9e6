#include "io/input/old_reading.hpp"

#include "io/text/words.hpp"

namespace gpusim::legacy {

void warn_of_old_reading(std::string_view file, std::string_view mistake, Remarks& remarks) {
  remarks.warn(
      "{}: {}, as in the earlier version that began this run; a new run without "
      "input.old_reading mends that",
      file, mistake);
}

void read_unit_as_before(NumberArray& array, std::string_view file, Remarks& remarks) {
  if (!array.unit) return;
  std::string text = array.unit->text;
  replace_all(text, "milliparsec", "Mpc");  // As astropy_column_units() spells them.
  replace_all(text, "(1e-3 yr)", "Myr");
  if (text != array.unit->text) {
    warn_of_old_reading(file, fmt::format("{} is misread as {}", array.unit->text, text), remarks);
    array.unit = parse_unit(text);
  }
  if (array.unit) replace_all(array.unit->text, "mpc", "Mpc");
}

}  // namespace gpusim::legacy
