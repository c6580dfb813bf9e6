#include "sim/drivers/bench/analyses.hpp"

#include "io/error.hpp"
#include "kernels/particles/motion.hpp"
#include "sim/analysis/halos.hpp"
#include "sim/analysis/pictures.hpp"
#include "sim/analysis/spectra.hpp"
#include "sim/drivers/bench/trial.hpp"
#include "sim/engine/engine.hpp"
#include "sim/setup/halo_linking.hpp"

namespace gpusim {

std::vector<BenchRow> time_analyses(Job& job, const Effort& effort, const Log& log) {
  Device& device = *job.device;
  const std::int64_t count = job.problem.count;
  OutputConfig& output = job.setup.config.output;
  std::ostream silence(nullptr);
  StageClock unused(device);
  Engine engine(job, job.make_particles(unused, Log(silence)), unused);
  const Observation seen = engine.observe(Need::potentials);
  const ParticleStore& particles = *seen.source.particles;
  const TrialRunner trials(job, job.problem, particles, effort);
  const Subject subject = job.subject();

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
    const Pictures pictures(subject, device, scratch);
    return trials.repeat([&] {
      static_cast<void>(pictures.take(seen.moment.time, by_row));
      return Pictures::least_bytes(subject, count);
    });
  });
  if (job.setup.universe.isolated) return rows;

  output.power_mesh = output.power_mesh.value_or(default_power_mesh(count));
  add("power_spectrum", SpectrumMeter::scratch_bytes(meter_spec(subject, count)),
      [&](Scratch scratch) {
        Spectra spectra(subject, count, device, scratch);
        return trials.repeat([&] {
          spectra.measure(particles);
          return Spectra::least_bytes(subject, count);
        });
      });
  add("halos", HaloFinder::scratch_bytes(count), [&](Scratch scratch) {
    output.halos = true;
    if (const auto why = job.beyond_limits(1)) throw InputError(*why);
    job.setup.halo_linking = resolve_halo_linking(job.setup, Log(silence));
    Halos::check(job.setup);
    Halos halos(subject, device, scratch);
    return trials.repeat([&] {
      halos.find(seen.moment.time, by_row);
      return Halos::least_bytes(count);
    });
  });
  return rows;
}

}  // namespace gpusim
