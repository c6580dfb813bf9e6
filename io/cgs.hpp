#pragma once

/// Constants in cgs. They are GADGET-4's, so that a named unit equals the number in its files.
namespace gpusim::cgs {

inline constexpr double kilometre = 1e5;
inline constexpr double parsec = 3.085678e18;
inline constexpr double kiloparsec = 3.085678e21;
inline constexpr double megaparsec = 3.085678e24;
inline constexpr double solar_mass = 1.989e33;
inline constexpr double gravitational_constant = 6.6738e-8;

}  // namespace gpusim::cgs
