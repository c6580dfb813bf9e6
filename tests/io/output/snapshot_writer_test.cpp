#include "io/output/snapshot_writer.hpp"

#include <cmath>
#include <numeric>
#include <sstream>

#include <gtest/gtest.h>

#include "io/hdf5/file.hpp"
#include "io/output/diagnostics_file.hpp"
#include "tests/io/output/file_size_limit.hpp"
#include "tests/io/output/scratch_folder.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace gpusim {
namespace {

using Doubles = std::vector<double>;

class SnapshotTest : public testing::Test {
 protected:
  SnapshotTest() {
    info.universe.box_size = 100;
    info.time = 0.25;
    set_types({{1, 2}});
  }

  /// The triples count up from 0.
  void set_types(const std::vector<TypeRange>& types) {
    labels.types = types;
    labels.count = 0;
    for (const TypeRange& range : types) labels.count += range.count;
    labels.total_mass = static_cast<double>(labels.count);
    triples.resize(3 * labels.count);
    std::iota(triples.begin(), triples.end(), 0.0F);
  }

  /// Writes the triples as positions and as velocities, the last particle first.
  [[nodiscard]] std::unique_ptr<SnapshotWriter> start(double unit = 1) const {
    auto writer = open_snapshot(file(), info, labels);
    for (const VectorField field : {VectorField::position, VectorField::velocity}) {
      writer->write_vectors(field, labels.count - 1, std::span(triples).last(3), unit);
      writer->write_vectors(field, 0, std::span(triples).first(triples.size() - 3), unit);
    }
    return writer;
  }

  [[nodiscard]] std::filesystem::path file() const { return folder.path() / "snapshot.hdf5"; }
  [[nodiscard]] hdf5::File root() const { return hdf5::File::open(file()); }
  [[nodiscard]] Doubles read(const std::string& name) const {
    return root().open_dataset(name).read_all<double>();
  }
  [[nodiscard]] std::size_t value_bytes(const std::string& name) const {
    return H5Tget_size(root().open_dataset(name).type().id());
  }

  test::ScratchFolder folder;
  SnapshotInfo info;
  ParticleLabels labels;
  std::vector<float> triples;
};

TEST_F(SnapshotTest, GadgetFormatSplitsRowsByType) {
  set_types({{0, 1}, {7, 2}});
  labels.masses = {2, 3, 4};
  labels.ids = {9, 1ULL << 40, 7};
  const std::uint64_t size = start(2)->commit();
  EXPECT_EQ(size, std::filesystem::file_size(file()));
  const hdf5::Group header = root().open_group("Header");
  EXPECT_EQ(header.numbers("NumPart_Total"), (Doubles{1, 0, 0, 0, 0, 0, 0, 2}));
  EXPECT_EQ(header.numbers("MassTable"), (Doubles{2, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_EQ(read("PartType0/Coordinates"), (Doubles{0, 2, 4}));
  EXPECT_EQ(read("PartType7/Velocities"), (Doubles{6, 8, 10, 12, 14, 16}));
  EXPECT_EQ(read("PartType7/Masses"), (Doubles{3, 4}));
  EXPECT_EQ(read("PartType7/ParticleIDs"), (Doubles{0x1p40, 7}));
  EXPECT_FALSE(root().open_group("gpusim").has_attribute("UnitLength_in_cm"));
}

TEST_F(SnapshotTest, OnlyGadgetFormatDividesVelocitiesByRootA) {
  info.universe.cosmology = Cosmology{.omega_m = 1, .omega_lambda = 0};
  info.universe.hubble_constant = 100;
  start()->commit();
  EXPECT_EQ(read("PartType1/Velocities"), (Doubles{0, 2, 4, 6, 8, 10}));
  EXPECT_EQ(root().open_group("Header").number("Redshift"), 3);
  EXPECT_EQ(root().open_group("gpusim").number("OmegaLambda"), 0);

  info.output.format = SnapshotFormat::arrays;
  start()->commit();
  EXPECT_EQ(read("vy"), (Doubles{1, 4}));
  EXPECT_EQ(root().link_names(),
            (std::vector<std::string>{"gpusim", "id", "mass", "vx", "vy", "vz", "x", "y", "z"}));
}

TEST_F(SnapshotTest, LongColumnsCrossPieces) {
  info.output.format = SnapshotFormat::arrays;
  info.output.precision = Precision::twice;
  info.universe.box_size = 1e7;
  set_types({{1, 1'200'000}, {2, 1'200'001}});
  start()->commit();
  const Doubles z = read("z");
  const Doubles id = read("id");
  const Doubles type = read("type");
  std::int64_t wrong = 0;
  for (std::int64_t row = 0; row < labels.count; ++row) {
    const bool right = z[row] == triples[3 * row + 2] && id[row] == static_cast<double>(row + 1) &&
                       type[row] == (row < 1'200'000 ? 1 : 2);
    wrong += right ? 0 : 1;
  }
  EXPECT_EQ(wrong, 0);
}

TEST_F(SnapshotTest, RoundingKeepsPositionsInsideTheBox) {
  for (const double box : {0.1, 0.7, 100.0, 96.0 * (1 + 1e-9)}) {
    info.universe.box_size = box;
    triples = {0, std::nextafter(96.0F, 0.0F), 96, -1e-20F, 48, 95};
    start(box / 96)->commit();
    for (const double x : read("PartType1/Coordinates")) {
      EXPECT_TRUE(x >= 0 && x < box && x < static_cast<float>(box)) << x << " in " << box;
    }
  }
}

TEST_F(SnapshotTest, PrecisionFollowsTheInputUnlessSingleCannotHoldIt) {
  start()->commit();
  EXPECT_EQ(value_bytes("PartType1/Coordinates"), 4);
  info.input_is_double = true;
  start()->commit();
  EXPECT_EQ(value_bytes("PartType1/Coordinates"), 8);

  info.output.precision = Precision::single;
  labels.masses = {1, 1e43};
  std::ostringstream log;
  report_precision(info, labels, Log(log));
  EXPECT_TRUE(log.str().starts_with("warning: output.precision")) << log.str();
  start()->commit();
  EXPECT_EQ(read("PartType1/Masses"), labels.masses);
}

TEST_F(SnapshotTest, AnIsolatedSystemGetsItsOriginBackInDoubleIfItIsFar) {
  info.universe.isolated = true;
  info.universe.origin = {-8, 0, 2};
  info.universe.radius = 1;
  start(0.5)->commit();
  EXPECT_EQ(read("PartType1/Coordinates"), (Doubles{-8, 0.5, 3, -6.5, 2, 4.5}));
  EXPECT_EQ(read("PartType1/Velocities"), (Doubles{0, 0.5, 1, 1.5, 2, 2.5}));
  EXPECT_EQ(value_bytes("PartType1/Coordinates"), 4);

  info.universe.origin[1] = 1e9;
  info.output.format = SnapshotFormat::arrays;
  start(0.5)->commit();
  EXPECT_EQ(read("y"), (Doubles{1e9 + 0.5, 1e9 + 2}));
}

TEST_F(SnapshotTest, PotentialsCrossTypes) {
  set_types({{1, 2}, {3, 2}});
  info.output.potential = true;
  EXPECT_THROW(start()->commit(), std::logic_error);
  const auto write = [&] {
    const auto writer = start();
    writer->write_potential(1, std::vector<float>{2, 3, 4}, -2);
    writer->write_potential(0, std::vector<float>{1}, -2);
    writer->commit();
  };
  write();
  EXPECT_EQ(read("PartType1/Potential"), (Doubles{-2, -4}));
  EXPECT_EQ(read("PartType3/Potential"), (Doubles{-6, -8}));
  info.output.format = SnapshotFormat::arrays;
  write();
  EXPECT_EQ(read("potential"), (Doubles{-2, -4, -6, -8}));
}

TEST_F(SnapshotTest, DiagnosticsKeepEveryDigit) {
  const std::string text = std::string(kDiagnosticsHeading) +
                           diagnostics_line({0, 0.1, 1, -3, -2, {1, 2, 3}, {4, 5, 6}, 1e-5}) +
                           diagnostics_line({7, 1.0 / 3, 0, 0, 0, {}, {}, {}});
  EXPECT_EQ(text.substr(text.find(",force_error")),
            ",force_error\n0,0.1,1,-3,-2,-2,1,2,3,4,5,6,1e-05\n"
            "7,0.3333333333333333,0,0,0,0,0,0,0,0,0,0,\n");
}

TEST_F(SnapshotTest, DensityArrivesInPlanes) {
  info.output.density = true;
  info.mesh = 2;
  const auto writer = start();
  writer->write_density(1, std::vector<float>{5, 6, 7, 8}, 0.5);
  writer->write_density(0, std::vector<float>{1, 2, 3, 4}, 0.5);
  writer->commit();
  EXPECT_EQ(read("density"), (Doubles{0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4}));
}

TEST_F(SnapshotTest, RecordsAConfigOfAnyLength) {
  info.config_toml = std::string(100'000, '#');
  start()->commit();
  EXPECT_EQ(root().open_group("gpusim").text("Config"), info.config_toml);
}

TEST_F(SnapshotTest, FaultyDataLeavesNoFile) {
  info.output.acceleration = true;
  EXPECT_THROW(start()->commit(), std::logic_error);
  triples[1] = NAN;
  EXPECT_THROW(start()->commit(), std::runtime_error);
  EXPECT_TRUE(folder.names().empty());
}

TEST_F(SnapshotTest, FullDiskKeepsTheEarlierFile) {
#ifdef __SANITIZE_ADDRESS__
  const __lsan::ScopedDisabler expected;  // HDF5 never frees a file that it failed to close.
#endif
  set_types({{1, 10'000}});
  const std::uint64_t size = start(1e-3)->commit();
  const std::string earlier = folder.read("snapshot.hdf5");
  for (const std::uint64_t capacity : {std::uint64_t{10}, size / 2, size - 1}) {
    const test::FileSizeLimit limit(capacity);
    EXPECT_THROW(start(2e-3)->commit(), hdf5::Error);
  }
  EXPECT_EQ(folder.read("snapshot.hdf5"), earlier);
  EXPECT_EQ(folder.names().size(), 1);
}

}  // namespace
}  // namespace gpusim
