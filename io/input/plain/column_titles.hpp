#pragma once

#include <string>
#include <string_view>

namespace gpusim {

struct ColumnTitle {
  std::string label;
  std::string unit;  ///< Empty if the title has none.
};

/// Takes apart "x [kpc]", "x (kpc)", "x/kpc" and "x_kpc", and drops the number of "1:x" or "x(1)".
/// A condition, as in "mass(t=0)", is part of the label.
ColumnTitle split_title(const std::string& title);

/// Whether a title is a customary name of any field of the particles, or of a component.
bool is_field_title(const std::string& title);

/// Whether free text names an astronomical unit of length, mass or velocity.
bool mentions_units(std::string_view text);

}  // namespace gpusim
