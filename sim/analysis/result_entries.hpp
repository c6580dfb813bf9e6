#pragma once

#include "io/checkpoint/entries.hpp"
#include "io/output/diagnostics_file.hpp"
#include "io/report/analysis_results.hpp"
#include "kernels/maps/picture_frame.hpp"
#include "sim/analysis/energies.hpp"
#include "sim/analysis/energy_balance.hpp"

namespace gpusim {

GPUSIM_ENTRIES(DiagnosticsRow, step, time, kinetic, potential, balance, momentum, angular_momentum,
               force_error)
GPUSIM_ENTRIES(Remnant, time, mass, count, centre, velocity, radii)
GPUSIM_ENTRIES(KineticIntegral, time, kinetic, integral)
GPUSIM_ENTRIES(EnergyBalance, first, largest_change, scale, first_scale, largest_share)
GPUSIM_ENTRIES(Check, verdict, text)
GPUSIM_ENTRIES(PowerBin, k, power, modes, multipoles)
GPUSIM_ENTRIES(SpectrumResult, time, measured, linear)
GPUSIM_ENTRIES(HaloResult::Bin, mass, halos)
GPUSIM_ENTRIES(HaloResult::Halo, length, mass, position)
GPUSIM_ENTRIES(HaloResult, time, count, members, longest, bins, sphere_bins, satellite_bins,
               subhalos)
GPUSIM_ENTRIES(PictureInfo, time, size, left, bottom, width, darkest, brightest)
GPUSIM_ENTRIES(PictureResult, file, info)
GPUSIM_ENTRIES(PictureFrame, left, bottom, width)
GPUSIM_ENTRIES(Exposure, frame, darkest, brightest)

/// Of an analysis's results, for the report, which shows six.
inline constexpr std::int64_t kKeptResults = 16;

}  // namespace gpusim
