#include "sim/run/initial_state.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/core.h>

#include "kernels/ops/generate.hpp"
#include "kernels/ops/particle_copy.hpp"
#include "layouts/mappings/soa.hpp"
#include "sim/run/lpt_spec.hpp"

namespace gpusim {
namespace {

std::int64_t piece_rows(std::int64_t count) { return std::min<std::int64_t>(count, 1 << 21); }

/// Reads the input piece by piece, as one array of floats for each field.
class PieceReader {
 public:
  PieceReader(PhaseSpaceSource& source, const Setup& setup, const Scales& scales)
      : source_(&source),
        setup_(&setup),
        scales_(scales),
        stride_(piece_rows(setup.labels.count)) {}

  [[nodiscard]] int fields() const { return setup_->labels.masses.empty() ? 6 : 7; }
  [[nodiscard]] std::int64_t stride() const { return stride_; }

  void read(std::int64_t first, std::int64_t rows, float* piece) {
    const auto arrays = [&](int field) {
      float* start = piece + field * stride_;
      return PhaseSpaceSource::Columns{start, start + stride_, start + 2 * stride_};
    };
    const double a = scale_factor(setup_->universe, *setup_->config.time.start);
    wrapped_ += source_->read_positions(first, rows, scales_.length, arrays(0));
    source_->read_velocities(first, rows, scales_.peculiar_velocity(a), arrays(3));
    const std::vector<double>& masses = setup_->labels.masses;
    if (masses.empty()) return;
#pragma omp parallel for
    for (std::int64_t i = 0; i < rows; ++i)
      piece[6 * stride_ + i] = scales_.quanta(masses[first + i]);
  }

  void report(const Log& log) const {
    if (wrapped_ == 0) return;
    log.note(fmt::format("input: wrapped {} particles from outside the box into it", wrapped_));
  }

 private:
  PhaseSpaceSource* source_;
  const Setup* setup_;
  Scales scales_;
  std::int64_t stride_;
  std::int64_t wrapped_ = 0;
};

/// While the device copies and converts one piece, the host reads the next into the other buffer.
void load(PieceReader& reader, const Problem& problem, const Pipeline& pipeline,
          ParticleStore& particles, StageClock& clock) {
  Device& device = particles.device();
  const std::int64_t stride = reader.stride();
  const auto convert = pipeline.make<ConvertStage>(device, problem);
  ParticleStore arrays(device, SoaLayout::mapping, stride, problem.has_mass_array());
  struct Staging {
    Buffer<float> piece;
    std::unique_ptr<Event> uploaded;
  };
  std::array<Staging, 2> buffers;

  for (std::int64_t first = 0; first < problem.count; first += stride) {
    const std::int64_t rows = std::min(stride, problem.count - first);
    const std::uint64_t bytes = rows * reader.fields() * sizeof(float);
    Staging& staging = buffers[first / stride % 2];
    if (staging.uploaded) {
      staging.uploaded->wait();
    } else {
      staging = {{device, reader.fields() * stride, MemorySpace::staging}, device.make_event()};
    }
    clock.time_on_host("load", [&] {
      reader.read(first, rows, staging.piece.data());
      return bytes;
    });
    clock.time("upload", "", [&] {
      for (int field = 0; field < reader.fields(); ++field) {
        device.copy(arrays.column(field).data(), staging.piece.data() + field * stride,
                    rows * sizeof(float));
      }
      staging.uploaded->record();
      number_rows(arrays, first);
      return bytes;
    });
    clock.time("convert", pipeline[ConvertStage::kKey].name, [&] {
      convert->run(arrays, rows, particles, first);
      return conversion_bytes(arrays, particles, rows);
    });
  }
}

void generate(const Setup& setup, const Scales& scales, const Problem& problem,
              ParticleStore& particles, StageClock& clock) {
  const GenerateConfig& config = *setup.config.generate;
  std::optional<LptGenerator> lpt;
  if (config.kind == GeneratorKind::lpt) {
    clock.time_on_host("setup", [&] {
      lpt.emplace(particles.device(), make_lpt_spec(setup, scales));
      return 0;
    });
  }
  clock.time("generate", lpt ? "lpt" : "uniform", [&] {
    lpt ? lpt->generate(particles) : generate_uniform(particles, problem.mesh, config.seed);
    return 0;
  });
}

bool uses_lpt(const Setup& setup) {
  return setup.config.generate && setup.config.generate->kind == GeneratorKind::lpt;
}

}  // namespace

ParticleStore make_particles(const Setup& setup, const Scales& scales, const Problem& problem,
                             const Pipeline& pipeline, Device& device, StageClock& clock,
                             const Log& log) {
  ParticleStore particles(device, pipeline.mapping(), problem.count, problem.has_mass_array());
  if (setup.source) {
    PieceReader reader(*setup.source, setup, scales);
    load(reader, problem, pipeline, particles, clock);
    reader.report(log);
  } else {
    generate(setup, scales, problem, particles, clock);
  }
  return particles;
}

ParticleStore restore_particles(PhaseSpaceSource& saved, const Setup& setup, const Scales& scales,
                                const Problem& problem, const Pipeline& pipeline, Device& device) {
  ParticleStore particles(device, pipeline.mapping(), problem.count, problem.has_mass_array());
  PieceReader reader(saved, setup, scales);
  StageClock unreported(device);
  load(reader, problem, pipeline, particles, unreported);
  return particles;
}

std::uint64_t initial_state_bytes(const Setup& setup, const Problem& problem,
                                  const Mapping& mapping) {
  std::uint64_t bytes = ParticleStore::bytes_for(mapping, problem.count, problem.has_mass_array());
  if (setup.source) {
    bytes += ParticleStore::bytes_for(SoaLayout::mapping, piece_rows(problem.count),
                                      problem.has_mass_array());
  } else if (uses_lpt(setup)) {
    const GenerateConfig& config = *setup.config.generate;
    bytes += LptGenerator::bytes_for(static_cast<int>(config.per_side), config.order == 2);
  }
  return bytes;
}

void check_particles(const Setup& setup, const Scales& scales, const Log& log) {
  if (uses_lpt(setup)) make_lpt_spec(setup, scales);
  if (!setup.source) return;
  PieceReader reader(*setup.source, setup, scales);
  std::vector<float> piece(reader.fields() * reader.stride());
  for (std::int64_t first = 0; first < setup.labels.count; first += reader.stride()) {
    reader.read(first, std::min(reader.stride(), setup.labels.count - first), piece.data());
  }
  reader.report(log);
}

}  // namespace gpusim
