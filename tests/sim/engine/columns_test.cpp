#include <sstream>

#include <gmock/gmock.h>

#include "io/checkpoint/entries.hpp"
#include "io/error.hpp"
#include "sim/checkpoint/saved_run.hpp"
#include "sim/engine/engine.hpp"
#include "sim/engine/limits.hpp"
#include "tests/io/output/scratch_folder.hpp"
#include "tests/kernels/marked_columns.hpp"
#include "tests/sim/engine/stepper_fixture.hpp"

namespace gpusim::test {
namespace {

/// What the term below declares. While it is empty, no run has that term.
ColumnSpecs marker_columns;

class Marker final : public ForceTerm {
 public:
  [[nodiscard]] const char* name() const override { return "marker"; }
  [[nodiscard]] ColumnSpecs columns() const override { return marker_columns; }
  void accumulate(const ForceTargets& /*targets*/) override {}
};

const ForceTermRegistration marker_registration("marker",
                                                [](const Plan&) -> std::shared_ptr<ForceTerm> {
                                                  return marker_columns.empty()
                                                             ? nullptr
                                                             : std::make_shared<Marker>();
                                                });

class DeclaredColumns : public OnEachDevice {
 protected:
  void TearDown() override { marker_columns.clear(); }

  Job job_with(const ColumnSpecs& columns) {
    marker_columns = columns;
    constexpr const char* kRun = R"(
      generate.per_side = 16
      box.size = 64
      cosmology.omega_m = 0.3
      gravity.mesh = 32
      time.steps = 4
      particles.precision = "extended"
      pipeline.order = "random"
    )";
    const std::string device = std::string("pipeline.device=") + kind_name(GetParam());
    return prepare_job(parse_config(kRun, {device}, pipeline_choices(), false), Purpose::run, log_);
  }

  /// Marks the particles, shuffles them in two steps, and saves them. Returns their hash.
  std::uint64_t save_marked_run() {
    const Job job = job_with(kMarkedColumns);
    StageClock clock(*job.device);
    Engine engine(job, job.make_particles(clock, log_), clock);
    mark_all(engine.domain().particles());
    for (int step = 0; step < 2; ++step) engine.step();
    write_saved_run(file_, {{"count", job.plan.problem.count}}, job.plan,
                    engine.domain().workspace());
    return hash_particles(engine.domain().particles());
  }

  std::ostringstream text_;
  Log log_{text_};
  ScratchFolder folder_;
  std::filesystem::path file_ = folder_.path() / "checkpoint.bin";
};
GPUSIM_TEST_ON_EACH_DEVICE(DeclaredColumns);

TEST_P(DeclaredColumns, FollowTheirParticlesThroughEveryPermute) {
  for (const Variant& layout : list_variants(kLayoutKey, GetParam())) {
    for (const Variant& permute : list_variants(PermuteStage::kKey, GetParam())) {
      const Pipeline pipeline = defaults()
                                    .with(kLayoutKey, layout.name)
                                    .with(PermuteStage::kKey, permute.name)
                                    .with(OrderStage::kKey, "random");
      SCOPED_TRACE(pipeline.summary());
      Stepper stepper = make_stepper(clustered_scene(5003, 16, 2), pipeline);
      stepper.domain.declare(kMarkedColumns);
      const ParticleStore& particles = stepper.domain.particles();
      mark_all(particles);
      stepper.domain.reorder();
      EXPECT_FALSE(std::ranges::is_sorted(indices_by_slot(particles)));
      expect_all_marks(particles);
      expect_all_marks(in_layout(particles, SoaLayout::mapping));
    }
  }
}

TEST_P(DeclaredColumns, AreCountedAsTheyAreAllocated) {
  const auto planned_and_held = [&](const ColumnSpecs& columns) {
    const Job job = job_with(columns);
    StageClock clock(*job.device);
    const Engine engine(job, job.make_particles(clock, log_), clock);
    return std::pair(peak_bytes(job.plan, job.pipeline), job.device->held_bytes());
  };
  const auto [planned, held] = planned_and_held({kUnsavedMarks});
  const auto [more_planned, more_held] = planned_and_held(kMarkedColumns);
  constexpr int kMore = 16 * 16 * 16 * (4 * 4 + 2);
  EXPECT_EQ(more_planned - planned, kMore);
  EXPECT_EQ(more_held - held, kMore);
}

TEST_P(DeclaredColumns, ComeBackFromACheckpointIfTheyAreSaved) {
  const std::uint64_t hash = save_marked_run();
  const Job job = job_with(kMarkedColumns);
  StageClock clock(*job.device);
  Engine engine(job, read_particles(read_saved_run(file_, {}), job), clock);
  const ParticleStore& particles = engine.domain().particles();
  EXPECT_EQ(hash_particles(particles), hash);
  engine.step();
  EXPECT_TRUE(has_marks(particles, kWideMarks));
  EXPECT_TRUE(has_marks(particles, kByteMarks));
  EXPECT_THAT(download(*job.device, particles[kUnsavedMarks].first, particles.count()),
              testing::Each(0));
}

TEST_P(DeclaredColumns, AreFoundInACheckpointByTheirNames) {
  save_marked_run();
  const Job fewer = job_with({kByteMarks});
  EXPECT_TRUE(has_marks(read_particles(read_saved_run(file_, {}), fewer), kByteMarks));

  const Job narrower = job_with({DeclaredColumn<Word>(kWideMarks.name, 2, Saved::yes)});
  EXPECT_THAT([&] { read_particles(read_saved_run(file_, {}), narrower); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("wide_marks")));
}

TEST_P(DeclaredColumns, MustBeDeclaredAndInOneWay) {
  ParticleStore particles(*device_, SoaLayout::mapping, 10, {});
  EXPECT_THROW(static_cast<void>(particles[kWideMarks]), std::logic_error);
  particles.declare({kWideMarks, kWideMarks});
  EXPECT_EQ(particles.declared_columns().count, 1);
  EXPECT_THROW(particles.declare({DeclaredColumn<Word>(kWideMarks.name, 1, Saved::yes)}),
               std::logic_error);
}

}  // namespace
}  // namespace gpusim::test
