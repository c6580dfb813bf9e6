#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sim/engine/initial_state.hpp"

// What a plan asks of the machine. Among several ranks, the figures hold if the slabs stay about as
// full as a uniform box makes them.

namespace gpusim {

/// The most that the run will hold on a device at once.
std::uint64_t peak_bytes(const Plan& plan, const Pipeline& pipeline,
                         Purpose purpose = Purpose::run);

/// A lower bound on that, for which the outline of a plan is enough.
std::uint64_t least_bytes(const Plan& plan, const Pipeline& pipeline, Purpose purpose);

/// The most that it will hold on the host besides.
std::uint64_t host_bytes(const Plan& plan, Purpose purpose = Purpose::run);

/// Throws InputError unless the device and the host both have room for the peak.
void require_peak_memory(const Plan& plan, const Pipeline& pipeline, Purpose purpose,
                         Device& device);

/// Throws InputError unless the device has `needed` bytes free.
void require_memory(const Plan& plan, std::uint64_t needed, Device& device,
                    std::string_view qualifier = "");

/// Why that many ranks cannot run it in any memory, if they cannot.
std::optional<std::string> beyond_limits(const Plan& plan, int ranks, bool with_halos = false);

/// As "4.9 GB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace gpusim
