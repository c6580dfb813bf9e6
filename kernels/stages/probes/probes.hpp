#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "kernels/backend/device.hpp"

namespace gpusim {

/// One memory access pattern, in isolation.
struct Probe {
  std::string question;
  std::string name;
  std::uint64_t bytes = 0;  ///< The useful ones: what a perfect memory would move.
  std::function<void()> run;
  std::function<bool()> is_right;  ///< Whether the last run left the right output.
  bool is_cached = false;          ///< Its bytes do not pass through the device's memory.
};

/// Sets up each probe in turn, on `count` records, and hands it to `measure`.
void for_each_probe(Device& device, std::int64_t count,
                    const std::function<void(const Probe&)>& measure);

/// The most that the probes hold at once.
constexpr std::uint64_t probe_bytes(std::int64_t count) { return count * std::uint64_t{36}; }

}  // namespace gpusim
