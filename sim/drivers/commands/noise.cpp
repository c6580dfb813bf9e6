#include "sim/drivers/commands/noise.hpp"

#include "io/input/fault.hpp"
#include "io/output/noise_file.hpp"
#include "io/text/words.hpp"
#include "sim/drivers/commands/require_no_input.hpp"
#include "sim/engine/device_choice.hpp"
#include "sim/engine/limits.hpp"
#include "sim/initial/lpt_spec.hpp"
#include "sim/plan/survey/field.hpp"

namespace gpusim {

void noise_command(const Config& config, const std::filesystem::path& file, bool overwrite,
                   const Log& log) {
  namespace fs = std::filesystem;
  if (!config.generates_lpt()) refuse("--noise needs a config with generate.kind = \"lpt\"");
  if (fs::is_directory(file) || !is_one_of(file.extension().string(), {".npy", ".h5", ".hdf5"}))
    refuse("--noise {}: expected a file whose name ends in .npy, .h5 or .hdf5", file.string());
  if (fs::exists(file) && !overwrite)
    refuse("{} exists: pass --overwrite to replace it", file.string());
  const InputFacts facts = open_input(config).facts;
  require_no_input("--noise", file, facts);
  check_field(config, facts, log);

  LptSpec spec;
  spec.per_side = facts.lattice_side;
  spec.seed = config.generate->seed;
  spec.fixed = config.generate->fixed;
  spec.paired = config.generate->paired;
  spec.noise = make_noise_spec(*config.generate);
  const std::unique_ptr<Device> device = open_device(config.pipeline.device, log, {});
  const std::uint64_t needed = 2 * MeshGeometry(spec.per_side, 1).words() * sizeof(float);
  if (spec.per_side > kLargestWholeLattice || needed > device->free_bytes()) {
    refuse("generate.per_side: noise of {}^3 is too large for one device, where it needs {}",
           spec.per_side, format_bytes(needed));
  }
  fs::create_directories(fs::absolute(file).parent_path());
  write_noise(file, lattice_noise(*device, spec), spec.per_side);
  log.note(fmt::format("wrote {}: white noise of {}^3", file.string(), spec.per_side));
}

}  // namespace gpusim
