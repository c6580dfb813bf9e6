#include "sim/engine/device_choice.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/format.h>
#include <omp.h>

#include "io/error.hpp"
#include "kernels/backend/arithmetic_rate.hpp"
#include "kernels/backend/buffer.hpp"
#include "kernels/backend/mpi/world.hpp"

namespace gpusim {
namespace {

/// The setting by which a scheduler, or the user, gave this process a GPU.
std::optional<std::string> gpu_grant() {
  for (const std::string_view name :
       {"SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE", "CUDA_VISIBLE_DEVICES"}) {
    const char* setting = std::getenv(name.data());
    const std::string_view value = setting == nullptr ? "" : setting;
    const bool is_none = value.empty() || value.starts_with('-') || value == "NoDevFiles" ||
                         value == "none" || (name == "SLURM_GPUS_ON_NODE" && value == "0");
    if (!is_none) return fmt::format("{}={}", name, value);
  }
  return std::nullopt;
}

/// The CPUs that Slurm granted each task are of no use to one that is bound to fewer.
void warn_of_binding(const Log& log) {
  const char* const granted = std::getenv("SLURM_CPUS_PER_TASK");
  if (granted == nullptr || std::atoi(granted) <= omp_get_num_procs()) return;
  log.warn(
      fmt::format("this process is bound to {} of its SLURM_CPUS_PER_TASK={} CPUs; give mpirun "
                  "--bind-to none, or srun --cpus-per-task",
                  omp_get_num_procs(), granted));
}

double speed_of_copy(Device& device, std::uint64_t wanted) {
  const bool is_gpu = device.kind() == DeviceKind::gpu;
  const auto bytes = static_cast<std::int64_t>(std::min(wanted, device.free_bytes() / 4));
  const Buffer<char> from(device, bytes);
  const Buffer<char> to(device, bytes);
  device.clear(from.data(), bytes);
  device.clear(to.data(), bytes);

  const std::unique_ptr<Event> begin = device.make_event();
  const std::unique_ptr<Event> end = device.make_event();
  double best = 0;
  for (int repeat = 0; repeat < (is_gpu ? 20 : 3); ++repeat) {
    begin->record();
    device.copy(to.data(), from.data(), bytes);
    end->record();
    end->wait();
    best = std::max(best, 2e-6 * static_cast<double>(bytes) / end->ms_since(*begin));
  }
  return best;
}

}  // namespace

std::unique_ptr<Device> open_device(DeviceChoice choice, const Log& log, const Ranks& ranks) {
  std::string why_cpu;
  if (choice != DeviceChoice::cpu) {
    const int turn = node_ranks(ranks).rank;
    try {
      std::unique_ptr<Device> gpu = open_gpu(turn);
      log.note("device: GPU, " + gpu->name());
      return gpu;
    } catch (const NoGpu& fault) {
      if (choice == DeviceChoice::gpu) {
        throw InputError(fmt::format("pipeline.device is \"gpu\", but there is no usable GPU: {}",
                                     fault.what()));
      }
      if (const auto grant = gpu_grant()) {
        throw InputError(fmt::format(
            "this job was granted a GPU ({}) that does not work: {}; set pipeline.device = \"cpu\" "
            "to run without it",
            *grant, fault.what()));
      }
      why_cpu = fmt::format(" (no GPU: {})", fault.what());
    } catch (const std::runtime_error& fault) {
      throw InputError(
          fmt::format("the GPU does not work: {}; set pipeline.device = \"cpu\" to run without it",
                      fault.what()));
    }
  }
  std::unique_ptr<Device> cpu = open_cpu();
  log.note(fmt::format("device: CPU, {}, {} threads with OpenMP and FFTW{}", cpu->name(),
                       cpu_threads(), why_cpu));
  warn_of_binding(log);
  return cpu;
}

void respect_cpu_grant() {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return;
  const auto granted = [](const char* name, int otherwise) {
    const char* setting = std::getenv(name);
    return setting != nullptr && std::atoi(setting) > 0 ? std::atoi(setting) : otherwise;
  };
  const int ranks = node_ranks().count;
  const int of_node = granted("SLURM_CPUS_ON_NODE", ranks * cpu_threads()) / ranks;
  const int own =
      std::min(granted("SLURM_CPUS_PER_TASK", of_node), cpu_threads() / ranks_on_own_cores());
  omp_set_num_threads(std::max(own, 1));
}

double known_copy_speed(Device& device) {
  if (device.kind() == DeviceKind::gpu) {
    static const double speed = measure_copy_speed(device);
    return speed;
  }
  // A run that fits in the CPU's cache is not bound by its memory, and may take less time than a
  // copy that leaves the cache.
  const std::uint64_t each = std::max<std::uint64_t>(device.peak_bytes() / 2, 1U << 20U);
  return speed_of_copy(device, std::min<std::uint64_t>(each, 2 * device.cache_bytes()));
}

double known_multiply_adds(Device& device) {
  static std::map<DeviceKind, double> rates;
  double& rate = rates[device.kind()];
  if (rate == 0) rate = measure_multiply_adds(device);
  return rate;
}

double measure_copy_speed(Device& device) {
  return speed_of_copy(device,
                       device.kind() == DeviceKind::gpu ? 1U << 30U : 2 * device.cache_bytes());
}

}  // namespace gpusim
