#include "io/error.hpp"
#include "kernels/particles/motion.hpp"
#include "sim/analysis/pictures.hpp"
#include "sim/analysis/spectra.hpp"
#include "sim/drivers/bench/benchmark.hpp"
#include "sim/drivers/bench/trial.hpp"
#include "sim/engine/engine.hpp"
#include "sim/engine/limits.hpp"
#include "sim/halos/halos.hpp"
#include "sim/plan/choose_outputs.hpp"

namespace gpusim {

std::vector<BenchRow> time_analyses(const Job& job, const Effort& effort, const Log& log) {
  const Plan& plan = job.plan;
  Device& device = *job.device;
  const std::int64_t count = plan.problem.count;
  const OutputConfig& output = plan.config.output;
  std::ostream silence(nullptr);
  StageClock unused(device);
  Engine engine(job, job.make_particles(unused, Log(silence)), unused);
  const Readout seen = engine.observe(Need::potentials);
  const ParticleStore& particles = *seen.source.particles;
  const TrialRunner trials(plan, plan.problem, particles, effort);

  std::vector<BenchRow> rows;
  // measure(scratch) returns the timing.
  const auto add = [&](const char* name, std::uint64_t scratch_bytes, const auto& measure) {
    log.note(std::string("timing ") + name);
    BenchRow& row = rows.emplace_back(BenchRow{"analyses", name});
    if (scratch_bytes > device.free_bytes() / 20 * 19) {
      row.skipped = "not enough memory";
      return;
    }
    const Buffer<char> scratch(device, static_cast<std::int64_t>(scratch_bytes));
    try {
      row.timing = measure(Scratch(scratch.data()));
    } catch (const InputError& fault) {
      row.skipped = fault.what();
    }
  };

  add("diagnostics", 0, [&](Scratch /*scratch*/) {
    const FoldScratch sums{device, {}};
    return trials.repeat([&] {
      sum_motion(sums, seen.source);
      return count * (2 * sizeof(Vec3) + sizeof(Row) + sizeof(Acceleration));
    });
  });
  const ReadoutSource by_row = seen.by_row();
  add("image", Projector::scratch_bytes(output.image_size), [&](Scratch scratch) {
    const Pictures pictures(plan, output.image_size, device, scratch);
    return trials.repeat([&] {
      static_cast<void>(pictures.take(seen.moment.time, by_row));
      return Pictures::least_bytes(output.image_size, count);
    });
  });
  if (plan.universe.isolated) return rows;

  const SpectrumSpec spec{output.power_mesh.value_or(default_power_mesh(*job.plan.input))};
  add("power_spectrum", SpectrumMeter::scratch_bytes(meter_spec(plan, spec, count)),
      [&](Scratch scratch) {
        Spectra spectra(plan, spec, count, device, scratch);
        return trials.repeat([&] {
          spectra.measure(particles);
          return spectra.least_bytes(count);
        });
      });
  const HaloSpec parts{.with_masses = output.halo_masses, .with_subhalos = output.subhalos};
  add("halos", Halos::scratch_bytes(plan, parts), [&](Scratch scratch) {
    if (const auto why = beyond_limits(plan, 1, true)) throw InputError(*why);
    Halos halos(plan, choose_halos(output, plan.config.gravity, plan, job.find_halo_linking()),
                device, scratch);
    return trials.repeat([&] {
      halos.find(seen.moment.time, by_row);
      return Halos::least_bytes(count);
    });
  });
  return rows;
}

}  // namespace gpusim
