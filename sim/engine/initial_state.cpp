#include "sim/engine/initial_state.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/format.h>

#include "kernels/initial/generate.hpp"
#include "kernels/particles/particle_copy.hpp"
#include "kernels/particles/readout.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/migration.hpp"
#include "layouts/mappings/soa.hpp"
#include "sim/setup/lpt_spec.hpp"
#include "sim/setup/position_precision.hpp"

namespace gpusim {
namespace {

std::int64_t piece_rows(std::int64_t count) { return std::clamp<std::int64_t>(count, 1, 1 << 21); }

/// Reads a rank's home rows piece by piece, as one array of floats for each field.
class PieceReader {
 public:
  PieceReader(PhaseSpaceSource& source, const Setup& setup, const Scales& scales)
      : source_(&source),
        setup_(&setup),
        scales_(scales),
        stride_(piece_rows(setup.io_rows().count)) {}

  [[nodiscard]] int fields() const { return setup_->labels.masses.empty() ? 6 : 7; }
  [[nodiscard]] bool is_extended() const { return gpusim::is_extended(setup_->config); }
  /// After the fields, a piece has any remainders, as x, y, z for each row.
  [[nodiscard]] std::int64_t piece_size() const {
    return (fields() + (is_extended() ? 3 : 0)) * stride_;
  }
  [[nodiscard]] std::int64_t stride() const { return stride_; }

  void read(std::int64_t first, std::int64_t rows, float* piece) {
    const auto arrays = [&](int field) {
      float* start = piece + field * stride_;
      return PhaseSpaceSource::Columns{start, start + stride_, start + 2 * stride_};
    };
    const double a = scale_factor(setup_->universe, *setup_->config.time.start);
    const std::int64_t row = setup_->io_rows().first + first;
    if (is_extended()) {
      const PhaseSpaceSource::Columns remainders = arrays(3);  // Until the velocities come.
      wrapped_ += source_->read_extended(row, rows, scales_.length, arrays(0), remainders);
      float* triples = piece + fields() * stride_;
      for (std::int64_t i = 0; i < 3 * rows; ++i) triples[i] = remainders[i % 3][i / 3];
    } else {
      wrapped_ += source_->read_positions(row, rows, scales_.length, arrays(0));
    }
    source_->read_velocities(row, rows, scales_.peculiar_velocity(a), arrays(3));
    const std::vector<double>& masses = setup_->labels.masses;
    if (masses.empty()) return;
#pragma omp parallel for
    for (std::int64_t i = 0; i < rows; ++i)
      piece[6 * stride_ + i] = scales_.fixed_mass(masses[first + i]);
  }

  /// Calls use(first, rows, piece) for one piece after another.
  template <class Use>
  void read_all(Use use) {
    std::vector<float> piece(piece_size());
    for (std::int64_t first = 0; first < setup_->io_rows().count; first += stride_) {
      const std::int64_t rows = std::min(stride_, setup_->io_rows().count - first);
      read(first, rows, piece.data());
      use(first, rows, piece.data());
    }
  }

  /// To the first slots of particles in the soa layout, and any remainders to their place.
  void copy(const float* piece, std::int64_t rows, ParticleStore& arrays, Vec3* remainders) const {
    if (is_extended())
      arrays.device().copy(remainders, piece + fields() * stride_, rows * sizeof(Vec3));
    for (int field = 0; field < fields(); ++field) {
      arrays.device().copy(arrays.column(field).data(), piece + field * stride_,
                           rows * sizeof(float));
    }
  }

  void report(const Log& log) const {
    const std::uint64_t wrapped = setup_->ranks.sum(wrapped_);
    if (wrapped == 0) return;
    log.note(fmt::format("input: wrapped {} particles from outside the box into it", wrapped));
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

  for (std::int64_t first = 0; first < particles.count(); first += stride) {
    const std::int64_t rows = std::min(stride, particles.count() - first);
    const std::uint64_t bytes = rows * reader.fields() * sizeof(float);
    Staging& staging = buffers[first / stride % 2];
    if (staging.uploaded) {
      staging.uploaded->wait();
    } else {
      staging = {{device, reader.piece_size(), MemorySpace::staging}, device.make_event()};
    }
    clock.time_on_host("load", [&] {
      reader.read(first, rows, staging.piece.data());
      return bytes;
    });
    clock.time("upload", "", [&] {
      reader.copy(staging.piece.data(), rows, arrays,
                  reader.is_extended() ? particles.remainders() + first : nullptr);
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
      lpt.emplace(particles.device(), make_lpt_spec(setup, scales), problem.ranks);
      return 0;
    });
  }
  clock.time("generate", lpt ? "lpt" : "uniform", [&] {
    lpt ? lpt->generate(particles)
        : generate_uniform(particles, problem.mesh, config.seed, setup.io_rows().first);
    return 0;
  });
}

/// The rows that a rank makes or loads.
Interval first_rows(const Setup& setup, const Ranks& ranks) {
  if (!setup.config.generates_lpt()) return ranks.share(setup.labels.count);
  const std::int64_t side = setup.config.generate->per_side;
  const Interval planes = ranks.share(side);
  return {planes.first * side * side, planes.count * side * side};
}

ParticleStore make_store(const Setup& setup, const Problem& problem, const Interval& rows,
                         const Mapping& mapping, Device& device) {
  const bool with_mass = problem.has_mass_array();
  ParticleStore particles =
      problem.ranks.are_several()
          ? ParticleStore::with_origins(device, mapping, rows.count,
                                        std::max(rows.count, starting_capacity(setup, problem)),
                                        with_mass)
          : ParticleStore(device, mapping, rows.count, with_mass);
  if (problem.is_extended) particles.extend();
  number_origins(particles, rows.first);
  return particles;
}

void send_to_slabs(const Problem& problem, ParticleStore& particles, StageClock& clock) {
  if (!problem.ranks.are_several()) return;
  clock.time("migrate", "", [&] {
    Migration migration(particles.device(), problem);
    particles.reserve(migration.plan(particles));
    migration.move(particles);
    return 0;
  });
}

}  // namespace

ParticleStore make_particles(const Setup& setup, const Scales& scales, const Problem& problem,
                             const Pipeline& pipeline, Device& device, StageClock& clock,
                             const Log& log, Purpose purpose) {
  ParticleStore particles =
      make_store(setup, problem, first_rows(setup, problem.ranks), pipeline.mapping(), device);
  if (setup.source) {
    PieceReader reader(*setup.source, setup, scales);
    load(reader, problem, pipeline, particles, clock);
    reader.report(log);
  } else {
    generate(setup, scales, problem, particles, clock);
  }
  if (purpose == Purpose::run) send_to_slabs(problem, particles, clock);
  return particles;
}

ParticleStore restore_particles(PhaseSpaceSource& saved, const Setup& setup, const Scales& scales,
                                const Problem& problem, const Pipeline& pipeline, Device& device) {
  ParticleStore particles = make_store(setup, problem, setup.io_rows(), pipeline.mapping(), device);
  PieceReader reader(saved, setup, scales);
  StageClock unreported(device);
  load(reader, problem, pipeline, particles, unreported);
  send_to_slabs(problem, particles, unreported);
  return particles;
}

std::int64_t starting_capacity(const Setup& setup, const Problem& problem) {
  if (!problem.ranks.are_several()) return problem.count;
  return ParticleStore::capacity_for(
      std::max(first_rows(setup, problem.ranks).count, expected_count(problem)));
}

std::uint64_t initial_state_bytes(const Setup& setup, const Problem& problem,
                                  const Mapping& mapping) {
  const std::int64_t capacity = starting_capacity(setup, problem);
  std::uint64_t bytes = ParticleStore::bytes_for(mapping, capacity, problem.has_mass_array());
  bytes += problem.remainder_count(capacity) * sizeof(Vec3);
  if (problem.ranks.are_several()) bytes += capacity * sizeof(std::uint64_t);
  if (setup.source) {
    bytes += ParticleStore::bytes_for(SoaLayout::mapping,
                                      piece_rows(problem.ranks.share(problem.count).count),
                                      problem.has_mass_array());
  } else if (setup.config.generates_lpt()) {
    const GenerateConfig& config = *setup.config.generate;
    const auto side = static_cast<int>(config.per_side);
    bytes += LptGenerator::bytes_for(side, config.order >= 2, problem.ranks);
    if (config.order == 3) bytes += LptGenerator::third_order_bytes(side, problem.ranks);
  }
  return bytes;
}

void check_particles(const Setup& setup, const Scales& scales, const Log& log) {
  if (setup.config.generates_lpt()) make_lpt_spec(setup, scales);
  if (!setup.source) return;
  PieceReader reader(*setup.source, setup, scales);
  reader.read_all([](std::int64_t /*first*/, std::int64_t /*rows*/, const float* /*piece*/) {});
  reader.report(log);
}

std::uint64_t hash_input(const Setup& setup, const Scales& scales) {
  const std::unique_ptr<Device> host = open_cpu();
  PieceReader reader(*setup.source, setup, scales);
  ParticleStore arrays(*host, SoaLayout::mapping, reader.stride(), reader.fields() > 6);
  if (reader.is_extended()) arrays.extend();
  std::uint64_t hash = 0;
  reader.read_all([&](std::int64_t first, std::int64_t rows, const float* piece) {
    reader.copy(piece, rows, arrays, arrays.remainders());
    number_rows(arrays, 0);
    arrays.set_count(rows);
    hash += hash_particles(arrays, setup.io_rows().first + first);
  });
  return hash;
}

}  // namespace gpusim
