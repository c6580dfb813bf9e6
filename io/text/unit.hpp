#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gpusim {

/// The powers of length, mass and time.
using UnitPowers = std::array<double, 3>;

inline constexpr UnitPowers length_powers{1, 0, 0};
inline constexpr UnitPowers mass_powers{0, 1, 0};
inline constexpr UnitPowers velocity_powers{1, 0, -1};
inline constexpr UnitPowers momentum_powers{1, 1, -1};

/// A stored value times cgs * h^h_power * a^a_power is physical and in cgs.
struct PhysicalUnit {
  double cgs = 1;
  UnitPowers powers{};
  double h_power = 0;
  double a_power = 0;

  /// This unit times `other` to a power.
  [[nodiscard]] PhysicalUnit times(const PhysicalUnit& other, double power = 1) const;
};

/// The unit that a file gives for an array.
struct StatedUnit {
  std::string text;
  std::optional<PhysicalUnit> value{};  ///< Empty if it is not understood.
  double usual_cgs = 0;  ///< If positive, the unit that the format's users think in instead.

  [[nodiscard]] bool has(const UnitPowers& powers) const {
    return value && value->powers == powers;
  }
};

/// Names that one file defines for itself, in lower case.
using UnitSymbols = std::map<std::string, PhysicalUnit>;

/// Reads a unit as astropy, unyt, AMUSE or a person spells it: "km / s", "1e10*Msun/h", "km.s-1",
/// "h^{-1} Mpc". Gives nothing for a text that denies a unit, such as "none" or N-body units.
std::optional<StatedUnit> parse_unit(std::string_view text, const UnitSymbols& symbols = {});

/// parse_unit() takes "mpc" for Mpc, as people often mean it. That is sure only beside h or a.
bool may_mean_milliparsec(const StatedUnit& unit);

}  // namespace gpusim
