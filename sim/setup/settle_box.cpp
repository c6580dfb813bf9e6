#include <fmt/format.h>

#include "io/input/fault.hpp"
#include "sim/setup/settle.hpp"

namespace gpusim {

void settle_box(const FileFacts& facts, Setup& setup, Remarks& remarks) {
  std::optional<double>& size = setup.config.box.size;
  const std::vector<double>& sides = facts.box_sides;
  const std::string file = setup.config.input ? setup.config.input->file.string() : "[generate]";
  if (!sides.empty()) {
    const auto [shortest, longest] = std::minmax_element(sides.begin(), sides.end());
    const double factor = factor_of_h(setup);
    if (!nearly_equal(*shortest, *longest, header_tolerance)) {
      const std::string shape = fmt::format("{}", fmt::join(sides, " x "));
      if (!size) refuse("{}: BoxSize is {}, and gpusim's box must be a cube", file, shape);
      remarks.warn("box.size = {:.9g} overrides the input's {}, which is no cube", *size, shape);
    } else {
      if (factor != 1 && size && nearly_equal(*size, *longest, header_tolerance)) {
        remarks.warn("box.size is in lengths over h, unlike the input's BoxSize; leave it out");
      }
      settle(size, *longest * factor, "box.size", remarks);
    }
  }
  if (!size) refuse("box.size: missing, and {} states no box", file);
  setup.universe.box_size = *size;
}

}  // namespace gpusim
