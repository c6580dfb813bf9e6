#pragma once

#include "io/input/remarks.hpp"
#include "sim/plan/input_facts.hpp"

namespace gpusim {

/// A tree is the faster from some thousands of particles on a CPU, and from 30,000 on a GPU. One
/// number serves both, so that the device changes no choice.
inline constexpr std::int64_t kMostForDirectSums = 10'000;

/// The user's, unless that is "auto".
GravityMethod choose_method(const Config& request, const InputFacts& facts, Remarks& remarks);

/// `request`, with its method if the system is isolated. That choice needs only the headers, and
/// the rest of the survey depends on it.
Config with_isolated_method(Config request, const InputFacts& facts);

/// Whether most particles of a static, periodic file lie within a few cells of such a mesh.
bool is_blurred_in_box(int mesh, const InputFacts& facts);

}  // namespace gpusim
