#pragma once

#include <functional>
#include <string>

#include "gpusim/results.hpp"
#include "sim/plan/plan.hpp"

namespace gpusim {

/// The rms of the linear density contrast at `a`, in spheres that hold a mass in the run's units.
std::function<double(double mass)> mass_sigma(const Plan& plan, double a);

/// The report's section on satellites, concentrations and spins, beside published fits.
std::string halo_fit_section(const Plan& plan, const HaloCatalogue& halos);

}  // namespace gpusim
