#pragma once

#include <functional>

#include "sim/cosmology/tabulated_spectrum.hpp"

namespace gpusim {

enum class SpectrumShape {
  power_spectrum,     ///< Or nothing that is known to be mistaken for one.
  transfer_function,  ///< T(k), its square, or k^2 T(k).
  dimensionless,      ///< Delta^2 = k^3 P / (2 pi^2).
  without_h,          ///< P(k) against k in 1/Mpc.
  nonlinear,          ///< P(k) with the power of halos, as from Halofit.
};

/// What a table looks like, whatever its amplitude, beside Eisenstein and Hu's fit for `cosmology`.
/// `power` is that fit with any neutrinos.
SpectrumShape recognise_shape(const TabulatedSpectrum& spectrum, const Cosmology& cosmology,
                              const std::function<double(double k)>& power);

/// Whether the power falls to next to nothing from one row to the next, as in a band of modes.
bool is_cut_off(const SpectrumTable& table);

}  // namespace gpusim
