#pragma once

#include "io/checkpoint/entries.hpp"
#include "io/output/diagnostics_file.hpp"
#include "io/report/findings.hpp"
#include "kernels/analysis/picture_frame.hpp"
#include "sim/analysis/energies.hpp"
#include "sim/analysis/energy_check.hpp"

namespace gpusim {

GPUSIM_ENTRIES(DiagnosticsRow, step, time, kinetic, potential, balance, momentum, angular_momentum,
               force_error)
GPUSIM_ENTRIES(Remnant, time, mass, count, centre, velocity, radii)
GPUSIM_ENTRIES(KineticIntegral, time, kinetic, integral)
GPUSIM_ENTRIES(EnergyBalance, first, largest_change, scale)
GPUSIM_ENTRIES(Check, verdict, text)
GPUSIM_ENTRIES(PowerBin, k, power, modes, multipoles)
GPUSIM_ENTRIES(SpectrumFinding, time, measured, linear)
GPUSIM_ENTRIES(HaloFinding::Bin, mass, halos)
GPUSIM_ENTRIES(HaloFinding::Halo, length, mass, position)
GPUSIM_ENTRIES(HaloFinding, time, count, members, longest, bins, sphere_bins, satellite_bins,
               subhalos)
GPUSIM_ENTRIES(PictureInfo, time, size, left, bottom, width, darkest, brightest)
GPUSIM_ENTRIES(PictureFinding, file, info)
GPUSIM_ENTRIES(PictureFrame, left, bottom, width)
GPUSIM_ENTRIES(Exposure, frame, darkest, brightest)

/// Of an analysis's results, for the report, which shows six.
inline constexpr std::int64_t kKeptResults = 16;

}  // namespace gpusim
