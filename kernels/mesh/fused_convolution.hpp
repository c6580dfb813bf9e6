#pragma once

#include <functional>

#include "kernels/backend/device.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/physics/corrected_green.hpp"

namespace gpusim {

/// Multiplies the modes of a mesh of floats by a Green's function, in place.
using Convolution = std::function<void(const CorrectedGreen&)>;

/// By the solver's five passes, for `values` that are laid out as the problem's mesh is. Empty
/// where those do not serve.
Convolution fused_convolution(Device& device, const Problem& problem, float* values);

}  // namespace gpusim
