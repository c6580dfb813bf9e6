#include "sim/engine/compact_state.hpp"

#include "io/input/fault.hpp"
#include "kernels/particles/compact_passes.hpp"
#include "layouts/mappings/soa.hpp"
#include "sim/initial/lpt_spec.hpp"
#include "sim/system/io_ranks.hpp"

namespace gpusim {
namespace {

/// The device reads one layer of blocks at a time, straight from staging memory. Returns how many
/// particles were wrapped.
std::int64_t load_layers(const Plan& plan, PhaseSpaceSource& source, ParticleStore& particles) {
  Device& device = particles.device();
  const std::int64_t side = plan.problem.compact.side, plane = side * side;
  const Buffer<float> layer(device, 6 * kBlockSide * plane, MemorySpace::staging);
  const auto array = [&](int field) { return layer.data() + field * kBlockSide * plane; };
  ParticlePointers floats;
  for (int field = 0; field < 6; ++field)
    floats.column[field] = reinterpret_cast<Word*>(array(field));
  const double speed =
      plan.scales.peculiar_velocity(scale_factor(plan.universe, *plan.config.time.start));
  std::int64_t wrapped = 0;
  for (std::int64_t x = 0; x < side; x += kBlockSide) {
    const Interval planes = Interval{x, kBlockSide}.within({0, side});
    for_each_piece({}, planes.count * plane, [&](std::int64_t first, std::int64_t rows) {
      const auto from = [&](int field) {
        return PhaseSpaceSource::Columns{array(field) + first, array(field + 1) + first,
                                         array(field + 2) + first};
      };
      wrapped += source.read_positions(x * plane + first, rows, plan.scales.length, from(0));
      source.read_velocities(x * plane + first, rows, speed, from(3));
    });
    compress({SoaLayout::mapping, floats}, planes, particles);
    device.synchronize();
  }
  return wrapped;
}

}  // namespace

ParticleStore make_compact(const Plan& plan, PhaseSpaceSource* source, const Mapping& mapping,
                           Device& device, StageClock& clock, const Log& log) {
  ParticleStore particles(device, mapping, plan.problem.count, plan.problem.format());
  if (plan.input->generator) {
    plan.input->generator->generate({plan, plan.input->linear, *plan.config.time.start, clock},
                                    particles);
    return particles;
  }
  std::int64_t wrapped = 0;
  clock.time_on_host("load", [&] {
    wrapped = load_layers(plan, *source, particles);
    return 2 * sizeof(Vec3) * particles.count();
  });
  // The plan has seen only a sample of the rows.
  if (count_torn_blocks(particles) > 0) {
    refuse(
        R"(particles.precision: some rows of input.file are far from their place in the lattice, )"
        R"(so they cannot be "compact"; set it to "single")");
  }
  if (wrapped > 0)
    log.note(fmt::format("input: wrapped {} particles from outside the box into it", wrapped));
  return particles;
}

ParticleStore restore_compact(const Plan& plan, PhaseSpaceSource& saved, const Mapping& mapping,
                              Device& device) {
  ParticleStore particles(device, mapping, plan.problem.count, plan.problem.format());
  load_layers(plan, saved, particles);
  return particles;
}

CompactLptBytes compact_start_bytes(const Plan& plan) {
  if (!plan.problem.is_compact() || !plan.input->generator) return {};
  return compact_lpt_bytes(plan.problem.compact.side, make_noise_spec(*plan.config.generate));
}

}  // namespace gpusim
