#pragma once

#include <algorithm>
#include <array>

namespace gpusim {

/// The meshes that one GPU solves with fused transforms.
inline constexpr std::array kFivePassSides{256, 384, 512, 768, 1024, 1536, 2048};

inline bool is_five_pass_side(int side) { return std::ranges::count(kFivePassSides, side) > 0; }

}  // namespace gpusim
