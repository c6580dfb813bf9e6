#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kernels/stages/stage.hpp"

namespace gpusim {

enum class Devices { none = 0, cpu = 1, gpu = 2, both = 3 };

constexpr bool includes(Devices devices, DeviceKind kind) {
  const Devices wanted = kind == DeviceKind::gpu ? Devices::gpu : Devices::cpu;
  return (static_cast<int>(devices) & static_cast<int>(wanted)) != 0;
}

using StageFactory = std::unique_ptr<Stage> (*)(const StageContext&);

/// One way to do one stage. The config check, `list`, `bench`, the tuner and the tests know
/// variants only from these.
struct Variant {
  std::string_view stage{};
  std::string_view name{};
  std::string_view description{};
  Devices devices = Devices::both;
  Devices default_on = Devices::none;  ///< Where it is the fastest known.
  std::string_view cpu_counterpart{};  ///< What runs in its place where there is no GPU.
  bool slow = false;                   ///< Never the fastest: the tuner skips it.
  bool reorders = false;               ///< An order that needs the workspace's spare array.
  std::uint64_t (*extra_bytes)(const Problem&) = nullptr;  ///< What it allocates itself.
  StageFactory make =
      nullptr;  ///< Null for a layout, and for a GPU variant in a build without CUDA.
};

/// Define one at namespace scope to add a variant. A variant whose code differs between the
/// devices may register once for each.
struct Registration {
  explicit Registration(const Variant& variant);
};

template <class Implementation>
std::unique_ptr<Stage> make_stage(const StageContext& context) {
  if constexpr (std::is_constructible_v<Implementation, const StageContext&>) {
    return std::make_unique<Implementation>(context);
  } else {
    return std::make_unique<Implementation>();
  }
}

// The factory of a class that exists only under nvcc. Without CUDA, .cu files go through the C++
// compiler, so that their variants are still listed, and give way to their CPU counterparts.
#ifdef __CUDACC__
#define GPUSIM_GPU_STAGE(Implementation) make_stage<Implementation>
#else
#define GPUSIM_GPU_STAGE(Implementation) nullptr
#endif

inline constexpr const char* kLayoutKey = "layout";

/// The keys of [pipeline] that name a variant, in the order that they act.
const std::vector<std::string>& stage_keys();

/// Whether the problem's method has that stage.
bool stage_acts(std::string_view stage, const Problem& problem);

/// A stage's variants by name, each once, with the devices of all its registrations.
std::vector<Variant> list_variants(std::string_view stage);

/// Those that run on one kind of device.
std::vector<Variant> list_variants(std::string_view stage, DeviceKind kind);

/// Null if there is none of that name for that kind of device.
const Variant* find_variant(std::string_view stage, std::string_view name, DeviceKind kind);

/// One that an earlier registration of its name hides, on some device; null if there is none.
const Variant* find_hidden_variant();

const Variant& default_variant(std::string_view stage, DeviceKind kind);

}  // namespace gpusim
