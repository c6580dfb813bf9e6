#pragma once

#include "kernels/maps/spectrum_meter.hpp"

namespace gpusim {

/// Both interlaced meshes of compact particles, in the memory of one. The plain mesh's contrast is
/// carried over to the shifted nodes by turning its phases, and the shifted particles are deposited
/// on top. That leaves the shifted mesh's transform, with the plain one's added to it.
///
/// `factors` are on the device. The field's table of carries must have twice the usual capacity.
void interlace_in_place(const Problem& problem, const ReadoutSource& source, float along_z,
                        const SpectrumMeter::AxisFactor* factors, const Fft3d& fft,
                        const DensityField& field);

}  // namespace gpusim
