#pragma once

#include <string_view>

namespace gpusim {

std::string_view version();

/// The commit that was built, or "unknown" outside a git checkout.
std::string_view commit();

/// As "CUDA 13.0.88 for sm_90 with PTX, with MPI", or "without CUDA, without MPI".
std::string_view gpu_support();

}  // namespace gpusim
