#include "sim/engine/initial_state.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "kernels/particles/particle_copy.hpp"
#include "kernels/particles/readout.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/migration.hpp"
#include "layouts/mappings/soa.hpp"
#include "sim/initial/generator.hpp"
#include "sim/initial/particle_source.hpp"

namespace gpusim {
namespace {

std::int64_t piece_rows(std::int64_t count) { return std::clamp<std::int64_t>(count, 1, 1 << 21); }

/// Reads a rank's I/O rows piece by piece, as one array of floats for each field.
class PieceReader {
 public:
  PieceReader(PhaseSpaceSource& source, const Plan& plan)
      : source_(&source),
        plan_(&plan),
        scales_(plan.scales),
        stride_(piece_rows(plan.io_rows().count)) {}

  [[nodiscard]] int fields() const { return plan_->labels->masses.empty() ? 6 : 7; }
  [[nodiscard]] bool is_extended() const { return plan_->problem.is_extended(); }
  /// After the fields, a piece has any remainders: the positions', and then the velocities'.
  [[nodiscard]] std::int64_t piece_size() const {
    return (fields() + (is_extended() ? 6 : 0)) * stride_;
  }
  [[nodiscard]] std::int64_t stride() const { return stride_; }

  void read(std::int64_t first, std::int64_t rows, float* piece) {
    const auto arrays = [&](int field) {
      float* start = piece + field * stride_;
      return PhaseSpaceSource::Columns{start, start + stride_, start + 2 * stride_};
    };
    const double a = scale_factor(plan_->universe, *plan_->config.time.start);
    const std::int64_t row = plan_->io_rows().first + first;
    if (is_extended()) {
      wrapped_ += source_->read_extended(row, rows, scales_.length, arrays(0), arrays(fields()));
    } else {
      wrapped_ += source_->read_positions(row, rows, scales_.length, arrays(0));
    }
    const double speed = scales_.peculiar_velocity(a);
    if (plan_->problem.has_velocity_remainders()) {
      source_->read_extended_velocities(row, rows, speed, arrays(3), arrays(fields() + 3));
    } else {
      source_->read_velocities(row, rows, speed, arrays(3));
    }
    const std::vector<double>& masses = plan_->labels->masses;
    if (masses.empty()) return;
#pragma omp parallel for
    for (std::int64_t i = 0; i < rows; ++i)
      piece[6 * stride_ + i] = scales_.fixed_mass(masses[first + i]);
  }

  /// Calls use(first, rows, piece) for one piece after another.
  template <class Use>
  void read_all(Use use) {
    std::vector<float> piece(piece_size());
    for (std::int64_t first = 0; first < plan_->io_rows().count; first += stride_) {
      const std::int64_t rows = std::min(stride_, plan_->io_rows().count - first);
      read(first, rows, piece.data());
      use(first, rows, piece.data());
    }
  }

  /// The fields go to the first slots of `arrays`, which is in the soa layout. Any remainders go to
  /// the slots of `particles` from `first`.
  void copy(const float* piece, std::int64_t rows, ParticleStore& arrays, ParticleStore& particles,
            std::int64_t first) const {
    const float* remainders = piece + fields() * stride_;
    for (const ColumnSpec& column : particles.format().columns()) {
      for (int axis = 0; axis < 3; ++axis, remainders += stride_) {
        arrays.device().copy(particles.find(column).address(first, axis), remainders,
                             rows * sizeof(float));
      }
    }
    for (int field = 0; field < fields(); ++field) {
      arrays.device().copy(arrays.column(field).data(), piece + field * stride_,
                           rows * sizeof(float));
    }
  }

  void report(const Log& log) const {
    const std::uint64_t wrapped = plan_->ranks().sum(wrapped_);
    if (wrapped == 0) return;
    log.note(fmt::format("input: wrapped {} particles from outside the box into it", wrapped));
  }

 private:
  PhaseSpaceSource* source_;
  const Plan* plan_;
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
  ParticleStore arrays(device, SoaLayout::mapping, stride, {problem.has_mass_array()});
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
      reader.copy(staging.piece.data(), rows, arrays, particles, first);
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

/// The rows that this rank makes or loads.
Interval first_rows(const Plan& plan) {
  return is_made_on_device(plan) ? plan.input->generator->rows(plan.ranks()) : plan.io_rows();
}

ParticleStore make_store(const Plan& plan, const Interval& rows, const Mapping& mapping,
                         Device& device) {
  const Problem& problem = plan.problem;
  ParticleStore particles(device, mapping, rows.count, problem.format(), starting_capacity(plan));
  number_global_indices(particles, rows.first);
  return particles;
}

void send_to_slabs(const Problem& problem, ParticleStore& particles, StageClock& clock) {
  if (!problem.ranks.are_several()) return;
  clock.time("migrate", "", [&] {
    Migration migration(particles.device(), problem, particles.format());
    particles.reserve(migration.plan(particles));
    migration.move(particles);
  });
}

}  // namespace

ParticleStore make_particles(const Plan& plan, PhaseSpaceSource* source, const Pipeline& pipeline,
                             Device& device, StageClock& clock, const Log& log, Purpose purpose) {
  ParticleStore particles = make_store(plan, first_rows(plan), pipeline.mapping(), device);
  if (is_made_on_device(plan)) {
    plan.input->generator->generate({plan, plan.input->linear, *plan.config.time.start, clock},
                                    particles);
  } else {
    PieceReader reader(*source, plan);
    load(reader, plan.problem, pipeline, particles, clock);
    reader.report(log);
  }
  if (purpose == Purpose::run) send_to_slabs(plan.problem, particles, clock);
  return particles;
}

ParticleStore restore_particles(PhaseSpaceSource& saved, const Plan& plan, const Pipeline& pipeline,
                                Device& device,
                                const std::function<void(ParticleStore&)>& complete) {
  ParticleStore particles = make_store(plan, plan.io_rows(), pipeline.mapping(), device);
  PieceReader reader(saved, plan);
  StageClock unreported(device);
  load(reader, plan.problem, pipeline, particles, unreported);
  complete(particles);
  send_to_slabs(plan.problem, particles, unreported);
  return particles;
}

std::int64_t starting_capacity(const Plan& plan) {
  if (!plan.ranks().are_several()) return plan.problem.count;
  return ParticleStore::capacity_for(
      std::max(first_rows(plan).count, expected_count(plan.problem)));
}

std::uint64_t initial_state_bytes(const Plan& plan, const Mapping& mapping) {
  const Problem& problem = plan.problem;
  const std::int64_t capacity = starting_capacity(plan);
  std::uint64_t bytes = ParticleStore::bytes_for(mapping, capacity, problem.format());
  if (is_made_on_device(plan)) return bytes + plan.input->generator->device_bytes(problem.ranks);
  return bytes + ParticleStore::bytes_for(SoaLayout::mapping, piece_rows(plan.io_rows().count),
                                          {problem.has_mass_array()});
}

void check_particles(const Plan& plan, PhaseSpaceSource* source, const Log& log) {
  if (is_made_on_device(plan)) return;
  PieceReader reader(*source, plan);
  reader.read_all([](std::int64_t /*first*/, std::int64_t /*rows*/, const float* /*piece*/) {});
  reader.report(log);
}

std::uint64_t hash_input(const Plan& plan, PhaseSpaceSource& source) {
  const std::unique_ptr<Device> host = open_cpu();
  PieceReader reader(source, plan);
  ParticleStore arrays(*host, SoaLayout::mapping, reader.stride(),
                       {reader.fields() > 6, plan.problem.codec});
  std::uint64_t hash = 0;
  reader.read_all([&](std::int64_t first, std::int64_t rows, const float* piece) {
    reader.copy(piece, rows, arrays, arrays, 0);
    number_rows(arrays, 0);
    arrays.set_count(rows);
    hash += hash_particles(arrays, plan.io_rows().first + first);
  });
  return hash;
}

}  // namespace gpusim
