#pragma once

#include <functional>
#include <vector>

#include "kernels/initial/generate.hpp"
#include "sim/setup/scales.hpp"

namespace gpusim {

/// The length unit of a comoving run, in Mpc/h.
double length_unit_in_mpc(const Setup& setup);

/// The linear P(k) at z = 0 of a comoving run, in its length unit, for every k > 0. It follows
/// generate.spectrum, and is 0 where that is; or else Eisenstein and Hu's fit.
std::function<double(double k)> linear_spectrum_today(const Setup& setup);

/// What clustering neutrinos multiply the growth between two times by, at k in the run's units.
std::function<double(double k)> neutrino_growth(const Setup& setup, double from, double to);

/// The mean |delta|^2 of one mode at `a` in linear theory, by its squared wave vector in
/// fundamentals, up to `largest`. It follows generate.spectrum, or else Eisenstein and Hu's fit.
std::vector<double> linear_variances(const Setup& setup, double a, int largest);

/// Works out the spectrum and the growth factors for [generate] kind = "lpt".
LptSpec make_lpt_spec(const Setup& setup, const Scales& scales);

}  // namespace gpusim
