#include <random>

#include <gmock/gmock.h>

#include "io/config/changed_physics.hpp"
#include "io/config/config.hpp"
#include "io/config/earlier_defaults.hpp"
#include "io/config/key_table.hpp"
#include "io/error.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string lattice = "[generate]\nper_side = 8\n[box]\nsize = 10\n[cosmology]\n";

std::string changes(const std::string& earlier, const std::vector<std::string>& overrides) {
  return changed_physics(parse_written_config(earlier), parse_config(earlier, overrides, {}, false),
                         InputPaths::compare)
      .value_or("");
}

TEST(ConfigText, HasPathsRelativeToTheWorkingDirectory) {
  const Config config = parse_config("input.file = 'a.h5'", {"time.steps=3"}, {}, false);
  EXPECT_EQ(config.input.value().file, fs::current_path() / "a.h5");
  EXPECT_EQ(config.output.dir, fs::current_path() / "out");
  EXPECT_EQ(config.time.steps, 3);
}

TEST(ConfigText, OwnParticlesExcludeOtherSources) {
  const Config config = parse_config("input.check_mass = false", {}, {}, true);
  EXPECT_EQ(config.input.value().file, "arrays");
  EXPECT_FALSE(config.input->check_mass);
  EXPECT_EQ(parse_written_config(to_toml(config)).input.value().file, "arrays");
  EXPECT_THAT([] { parse_config(lattice, {}, {}, true); },
              ThrowsMessage<InputError>(HasSubstr("config:1: generate: the particles are given")));
  EXPECT_THAT([] { parse_config("", {"input.file=a"}, {}, true); },
              ThrowsMessage<InputError>(HasSubstr("input.file: the particles are given")));
}

TEST(ConfigText, AnEarlierRunsIsTakenAsItIs) {
  const Config config = parse_written_config("gravity.method = 'tree'\npipeline.layout = 'mine'");
  EXPECT_EQ(config.pipeline.variants.at("layout"), "mine");
}

TEST(ConfigText, ComparesByValueWithDefaultsFilledIn) {
  const std::string earlier = lattice + "[gravity]\nmethod = 'pm'\n[format]\nversion = 1\n";
  EXPECT_EQ(changes(earlier, {"cosmology.wa=0", "generate.seed=1.0", "time.spacing=Linear"}), "");
  EXPECT_EQ(changes(earlier, {"output.halos=true", "slurm.cpus=2", "gravity.tolerance=0.01"}), "");
  EXPECT_EQ(changes(earlier, {"time.steps=4", "cosmology.wa=0.1", "output.redshifts=1"}),
            "cosmology.wa: is 0.1, and was 0; output.times: is [0.5], and was []; "
            "time.stepping: is not set, and was \"shared\"; time.steps: is 4, and was not set");
  EXPECT_EQ(changes(earlier, {"time.earlier_ends=[0.5]"}),
            "time.earlier_ends: is [0.5], and was []");
}

TEST(ConfigText, ALaterFormatIsRefusedBeforeItsKeys) {
  EXPECT_THAT([] { parse_written_config("format.version = 2\ngravity.method = 'new'"); },
              ThrowsMessage<InputError>(HasSubstr("format.version: it is 2")));
}

/// What still differs once the config with `now` has taken the defaults of a run with `then`.
std::string changes_on_resume(const std::vector<std::string>& then,
                              const std::vector<std::string>& now) {
  const Config earlier = parse_written_config(to_toml(parse_config(lattice, then, {}, false)));
  Config config = parse_config(lattice, now, {}, false);
  take_earlier_defaults(config, earlier, true);
  return changed_physics(earlier, config, InputPaths::compare).value_or("");
}

TEST(EarlierDefaults, AreTakenForKeysThatAreLeftOutOrAuto) {
  EXPECT_EQ(changes_on_resume({"gravity.method=treepm", "gravity.softening=0.1", "time.steps=3",
                               "particles.precision=extended"},
                              {"particles.precision=auto"}),
            "");
  EXPECT_EQ(changes_on_resume({"gravity.mesh=32", "time.spacing=log"}, {"gravity.mesh=16"}),
            "gravity.mesh: is 16, and was 32");
}

TEST(EarlierDefaults, AreNotTakenForKeysThatStateTheProblem) {
  EXPECT_EQ(changes_on_resume({"generate.seed=2"}, {}), "generate.seed: is 1, and was 2");
}

TEST(EarlierDefaults, AreNotTakenForKeysThatAnotherStandsFor) {
  EXPECT_EQ(changes_on_resume({"output.times=0.25"}, {"output.redshifts=1"}),
            "output.times: is [0.5], and was [0.25]");
  EXPECT_THAT(changes_on_resume({"time.steps=3"}, {"time.accuracy=0.1"}),
              HasSubstr("time.steps: is not set, and was 3"));
}

TEST(EarlierDefaults, AreNotTakenFromAnotherKindOfRun) {
  EXPECT_THAT(
      changes_on_resume({"gravity.method=treepm", "gravity.softening=0.1", "gravity.mesh=32"},
                        {"gravity.method=pm"}),
      HasSubstr("gravity.mesh: is not set, and was 32; gravity.method: is \"pm\""));
}

TEST(ConfigText, KeepsAnyCharactersOfAPath) {
  const std::vector<std::string> parts{"a",      " ",        "\"",     "'",         "\\",
                                       "\n",     "\t",       "\x7f",   "\x01",      "#",
                                       "\u00e9", "\xc2\x85", "\u00a0", "\uf780",    "\u2028",
                                       "\ufeff", "\uffff",   "\u3042", "\U0001f30c"};
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::string name = "/absent/";
    for (int part = 0; part <= trial % 4; ++part) name += parts[random() % parts.size()];
    Config config;
    config.output.dir = name;
    EXPECT_EQ(parse_written_config(to_toml(config)).output.dir, name);
  }
}

TEST(ConfigText, BytesThatDoNotDecodeMayOnlyStandInComments) {
  EXPECT_EQ(parse_config("input.file = '/a' # caf\xe9", {}, {}, false).input.value().file, "/a");
  for (const char* line :
       {"output.dir = 'caf\xe9'", "pipeline.plugins = ['#\xe9']", "caf\xe9 = 1"}) {
    EXPECT_THAT([&] { parse_config(std::string("input.file = 'a'\n") + line, {}, {}, false); },
                ThrowsMessage<InputError>(testing::ContainsRegex("config:2: .*not UTF-8")));
  }
  for (const std::string path : {"/caf\xe9", "/\xed\xa0\x80", "/\xf4\x90\x80\x80"}) {
    EXPECT_THAT([&] { parse_config(lattice, {"output.dir=" + path}, {}, false); },
                ThrowsMessage<InputError>(HasSubstr(path + ": it is not UTF-8")));
  }
  // A stored config opens all the same.
  EXPECT_EQ(parse_written_config("output.dir = \"/caf\xe9\"").output.dir, "/caf?");
}

std::string repeated(const std::string& part, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += part;
  return text;
}

TEST(ConfigText, IsRefusedPastItsLimits) {
  const std::string deep = "a" + repeated(".a", 50'000);
  const std::string wide(900'000, 'k');
  const std::pair<std::string, std::string> faults[] = {
      {"\n" + deep + " = 1", "config:2: nested too deeply: the limit is 8 dotted parts"},
      {"[" + deep + "]", "8 dotted parts"},
      {"x = {" + repeated("'a' . ", 50'000) + "a = 1}", "8 dotted parts"},
      {"x = \"\"\"a\"\"\"\"\ny = '\\'\n" + deep + " = 1", "config:3: nested too deeply"},
      {"x = " + repeated("[{a = ", 5), "8 brackets"},
      {repeated("[[a]]\n", 60'000), "too many keys"},
      {"output." + wide + " = 1", "the key is too long: the limit is 200 bytes"},
      {"[" + wide + "]", "the key is too long"},
      {"sweep.members = [{" + wide + " = 1}]", "the key is too long"},
      {"gravity.method = '" + wide + "'", "gravity.method: the text is too long"},
      {wide + wide, "the limit is 1 MiB"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { parse_config(fault.first, {}, {}, false); },
                ThrowsMessage<InputError>(HasSubstr(fault.second)));
  }
  for (const std::string& assignment : {deep + "=1", "time.end={" + deep + "=1}"}) {
    EXPECT_THAT([&] { parse_config(lattice, {assignment}, {}, false); },
                ThrowsMessage<InputError>(HasSubstr("too long")));
  }
}

TEST(ConfigText, DotsAndBracketsInTextsAndCommentsAreNoNesting) {
  const std::string marks = repeated("a.[", 20);
  const Config config = parse_config("# it's " + marks + "\ninput.file = \"\\\"" + marks +
                                         "\"\noutput.times = [" + repeated("0.5, ", 60'000) + "]",
                                     {"input.group=" + marks}, {}, false);
  EXPECT_EQ(config.input.value().file.filename(), '"' + marks);
  EXPECT_EQ(config.input->group, marks);
}

TEST(KeyTable, GivesRanges) {
  EXPECT_TRUE(config::is_in_range("cosmology.h", 10));
  EXPECT_FALSE(config::is_in_range("cosmology.h", 0));
  EXPECT_THROW(config::is_in_range("cosmology.H", 1), std::logic_error);
}

}  // namespace
}  // namespace gpusim
