#include <sstream>

#include <gtest/gtest.h>

#include "io/error.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/output_folder.hpp"
#include "io/output/progress.hpp"
#include "io/output/stage_totals.hpp"
#include "tests/io/output/file_size_limit.hpp"
#include "tests/io/output/scratch_folder.hpp"

namespace gpusim {
namespace {

using Names = std::set<std::string>;

TEST(AtomicFile, FailedWriteKeepsTheEarlierFile) {
  const test::ScratchFolder folder;
  write_text_file(folder.path() / "a", "earlier");
  {
    const test::FileSizeLimit limit(100);
    EXPECT_THROW(write_text_file(folder.path() / "a", std::string(200, 'x')), std::system_error);
  }
  EXPECT_EQ(folder.read("a"), "earlier");
  EXPECT_EQ(folder.names(), Names{"a"});
}

TEST(OutputFolder, TouchesNothingBeforeItBegins) {
  const test::ScratchFolder folder;
  const OutputFolder output(folder.path() / "a/b", false, {});
  EXPECT_TRUE(folder.names().empty());
  output.begin("text");
  EXPECT_TRUE(folder.read("a/b/config.toml").ends_with("\ntext"));
  EXPECT_EQ(output.snapshot(7), folder.path() / "a/b/snapshot_007.hdf5");
}

TEST(OutputFolder, OverwritesOnlyWhenAskedAndOnlyARunsFiles) {
  const test::ScratchFolder folder;
  for (const char* name : {"snapshot_1000.hdf5", "snapshot_001.hdf5.partial", "timings.json",
                           "snapshot_best.hdf5", "notes.txt"}) {
    folder.write(name, "x");
  }
  EXPECT_THROW(OutputFolder(folder.path(), false, {}), InputError);
  OutputFolder(folder.path(), true, {}).begin("");
  EXPECT_EQ(folder.names(), (Names{"config.toml", "notes.txt", "snapshot_best.hdf5"}));
}

TEST(OutputFolder, NeverReplacesAnInputButItsOwnConfig) {
  const test::ScratchFolder folder;
  const auto config = folder.path() / "config.toml";
  folder.write("config.toml", "# The user's own");
  folder.write("snapshot_000.hdf5", "x");
  EXPECT_THROW(OutputFolder(folder.path(), true, {config}), InputError);
  EXPECT_THROW(OutputFolder(folder.path(), true, {folder.path() / "./snapshot_000.hdf5"}),
               InputError);
  OutputFolder(folder.path(), true, {}).begin("");
  EXPECT_NO_THROW(OutputFolder(folder.path(), true, {config}));
}

TEST(OutputFolder, RefusesAFileInItsPath) {
  const test::ScratchFolder folder;
  folder.write("file", "x");
  EXPECT_THROW(OutputFolder(folder.path() / "file", true, {}), InputError);
  EXPECT_THROW(OutputFolder(folder.path() / "file/out", true, {}), InputError);
}

TEST(Progress, LogGetsAFewPlainLines) {
  std::ostringstream stream;
  Progress progress(stream, false, 1000, true);
  for (int step = 1; step <= 1000; ++step) progress.update(step, step / 1000.0);
  const std::string text = stream.str();
  EXPECT_EQ(std::count(text.begin(), text.end(), '\n'), 11);
  EXPECT_EQ(text.find_first_of("\r\033"), std::string::npos);
  EXPECT_TRUE(text.ends_with("step 1000/1000  a = 1  0:00:00 left\n")) << text;
}

TEST(Progress, TerminalGetsABarThatGoesAway) {
  std::ostringstream stream;
  Progress(stream, true, 4, false).update(2, 0.5);
  EXPECT_NE(stream.str().find("[##########          ] step 2/4  t = 0.5"), std::string::npos);
  EXPECT_TRUE(stream.str().ends_with("\r\033[K"));
}

TimingReport example_report() {
  TimingReport report;
  report.loop_ms = 20;
  report.copy_gb_per_s = 4;
  report.state_hash = 0xabc;
  const auto totals = std::make_shared<StageTotals>();
  totals->add({0, "order", "tiles", 7, 0, false});
  totals->add({1, "order", "tiles", 1, 2'000'000, true});
  totals->add({1, "solve", "", 10, 0, true});
  totals->add({2, "order", "tiles", 3, 6'000'000, true});
  report.totals = totals;
  return report;
}

TEST(Timings, StagesAreGroupedByVariantAndLoop) {
  const std::vector<StageSummary> stages = example_report().totals->summaries();
  ASSERT_EQ(stages.size(), 3);
  EXPECT_FALSE(stages[0].in_loop);
  EXPECT_EQ(stages[1].calls, 2);
  EXPECT_EQ(stages[1].total_ms, 4);
  EXPECT_EQ(stages[1].median_ms, 2);
  EXPECT_EQ(stages[1].bytes, 4'000'000);
  EXPECT_EQ(stages[1].gb_per_s, 2);
}

TEST(Timings, TableGivesSharesOfTheLoopAndOfCopySpeed) {
  const std::string table = timing_table(example_report());
  const auto row =
      table.find("order (tiles)           2       4.000      2.000    20.0%      2.0    50.0%");
  EXPECT_LT(row, table.find("start-up and output")) << table;
}

TEST(Timings, FilesHoldEveryCallAndTheWholeHash) {
  const test::ScratchFolder folder;
  write_timings(example_report(), folder.path());
  EXPECT_EQ(std::string(kTimingsHeading) + timings_line({1, "order", "tiles", 7}) +
                timings_line({2, "solve", "", 10}),
            "step,stage,variant,ms\n1,order,tiles,7.000000\n2,solve,,10.000000\n");
  EXPECT_NE(folder.read("timings.json").find(R"("state_hash": "0000000000000abc")"),
            std::string::npos);
}

}  // namespace
}  // namespace gpusim
