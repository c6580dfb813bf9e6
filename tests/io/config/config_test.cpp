#include "io/config/config.hpp"

#include <bit>
#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "io/error.hpp"
#include "tests/io/output/scratch_folder.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;
using Strings = std::vector<std::string>;

const std::string from_file = "[input]\nfile = 'ics.h5'\n";
const std::string from_lpt = "[generate]\nper_side = 8\n[box]\nsize = 10\n[cosmology]\n";
const std::string from_tree =
    "[generate]\nkind = 'plummer'\ncount = 8\n[gravity]\nmethod = 'tree'\nsoftening = 0.1\n";

class ConfigTest : public testing::Test {
 protected:
  [[nodiscard]] Config load(const std::string& text, const Strings& overrides = {}) const {
    folder.write("run.toml", text);
    return load_config(folder.path() / "run.toml", overrides,
                       {{"layout", {"float3", "soa"}}, {"order", {"input", "tiles"}}});
  }

  /// Expects a refusal in one line that holds `words`.
  void expect_refusal(const std::string& text, const Strings& overrides,
                      const std::string& words) const {
    try {
      static_cast<void>(load(text, overrides));
      ADD_FAILURE() << "accepted, but should say: " << words;
    } catch (const InputError& error) {
      const std::string message = error.what();
      EXPECT_NE(message.find(words), std::string::npos) << message << "\nlacks: " << words;
      EXPECT_EQ(message.find('\n'), std::string::npos) << message;
    }
  }

  test::ScratchFolder folder;
};

TEST_F(ConfigTest, LeavesOpenWhatTheInputMayState) {
  const Config config = load(from_file);
  EXPECT_EQ(config.input.value().file, folder.path() / "ics.h5");
  EXPECT_EQ(config.output.dir, folder.path() / "out");
  EXPECT_FALSE(config.generate || config.cosmology || config.box.size || config.time.start);
}

TEST_F(ConfigTest, ReadsFilesAsPeopleSaveThem) {
  const Config config = load(
      "\xef\xbb\xbf[generate]\r\nkind = 'Uniform'\r\ncount = 1e6\r\n[box]\r\nsize = 100\r\n"
      "[gravity]\r\nmesh = 64.0\r\nassignment = 'TSC'\r\n[pipeline]\r\nlayout = 'SoA'\r\n"
      "[output]\r\nfields = 'Density'\r\nredshifts = [0, 3, 1, 1]\r\n");
  EXPECT_EQ(config.generate.value().count, 1'000'000);
  EXPECT_EQ(config.box.size, 100.0);
  EXPECT_EQ(config.gravity.mesh, 64);
  EXPECT_EQ(config.gravity.assignment_order, 3);
  EXPECT_EQ(config.pipeline.variants.at("layout"), "soa");
  EXPECT_TRUE(config.output.density && !config.output.acceleration);
  EXPECT_EQ(config.output.times, (std::vector{0.25, 0.5, 1.0}));
}

TEST_F(ConfigTest, OverridesNeedNoQuotes) {
  const Config config =
      load(from_file + "[gravity]\nmesh = 8\n",
           {"gravity.mesh=16", "gravity.mesh = 32", "output.dir=007", "input.group=Step#0",
            "input.mass=1#2", "input.position=[a, b,c]", "input.id='row id'", "pipeline.tune=True",
            "output.times=[.5,1]", "cosmology.h=.5"});
  EXPECT_EQ(config.gravity.mesh, 32);
  EXPECT_EQ(config.output.dir, fs::current_path() / "007");
  EXPECT_EQ(config.input.value().group, "Step#0");
  EXPECT_EQ(config.input->mass, "1#2");
  EXPECT_EQ(config.input->id, "row id");
  EXPECT_EQ(config.input->position, (Strings{"a", "b", "c"}));
  EXPECT_TRUE(config.pipeline.tune);
  EXPECT_EQ(config.output.times, (std::vector{0.5, 1.0}));
  EXPECT_EQ(config.cosmology.value().h, 0.5);
}

TEST_F(ConfigTest, ConvertsNamedUnitsToCgs) {
  const UnitsConfig units =
      load(from_file, {"units.length=KPC/h", "units.mass=1e10 Msun/h", "units.velocity=100"}).units;
  EXPECT_EQ(units.length_cm, 3.085678e21);
  EXPECT_DOUBLE_EQ(units.mass_g.value(), 1.989e43);
  EXPECT_EQ(units.velocity_cm_per_s, 100);
}

TEST_F(ConfigTest, ReadsTimeLimitsAsSlurmDoes) {
  const std::pair<std::string, double> forms[] = {
      {"90", 90},           {"1.5", 1.5},  {"2:30", 2.5},    {"23:50:00", 1430},
      {"0:00:01.5", 0.025}, {"1-2", 1560}, {"1-2:03", 1563}, {"1-02:03:30", 1563.5}};
  for (const auto& [text, minutes] : forms) {
    EXPECT_EQ(load(from_file, {"checkpoint.wall_limit=" + text}).checkpoint.wall_limit_minutes,
              minutes)
        << text;
  }
  for (const std::string text : {"-1", "1:", "1:2:3:4", "1-2-3", "soon", "true", "nan"}) {
    expect_refusal(from_file, {"checkpoint.wall_limit=" + text}, "wall_limit: expected minutes");
  }
}

TEST_F(ConfigTest, NamesTheKeyAtFault) {
  const std::pair<const char*, const char*> faults[] = {
      {"gravity.mseh=8", "gravity.mseh: unknown key; did you mean gravity.mesh?"},
      {"gravty.mesh=8", "did you mean gravity.mesh?"},
      {"time.mesh=8", "did you mean gravity.mesh?"},
      {"steps=8", "did you mean time.steps?"},
      {"output.directory=x", "did you mean output.dir?"},
      {"cosmology.Omega_M=0.3", "did you mean cosmology.omega_m?"},
      {"gravity=8", "gravity: expected a table"},
      {"gravity.mesh", "expected table.key=value"},
      {"gravity.mesh=63", "gravity.mesh: expected an even number"},
      {"gravity.mesh=8192", "gravity.mesh: expected a whole number from 4 to 4096, not 8192"},
      {"gravity.mesh=8.5", "gravity.mesh: expected a whole number"},
      {"gravity.mesh='8'", "gravity.mesh: expected a whole number"},
      {"gravity.mesh=[8]", "gravity.mesh: expected one value"},
      {"time.steps=1e30", "time.steps: expected a whole number"},
      {"time.end=nan", "time.end: expected a finite number"},
      {"box.size=0", "box.size: expected a number above 0"},
      {"cosmology.h=70", "cosmology.h: expected a number above 0 and at most 10"},
      {"output.snapshots=1", "output.snapshots: expected true or false"},
      {"output.dir=", "output.dir: expected a name"},
      {"output.times=0.5,1", "write a list as [0.5,1]"},
      {"output.redshifts=[-1]", "output.redshifts: expected a number above -1"},
      {"pipeline.order=tile\nd", "did you mean \"tiles\"?"},
      {"input.position=[x,y]", "input.position: expected the name of one"},
      {"units.length=Msun", "units.length: unknown unit"},
      {"units.velocity=km/s/h", "units.velocity: unknown unit"},
      {"units.mass=-1 kg", "units.mass: must be positive"},
      {"gravity.softening=[1,-1]", "gravity.softening: expected a number of at least 0"},
      {"gravity.tolerance=0.5", "gravity.tolerance: expected a number"},
      {"time.accuracy=0", "time.accuracy: expected a number above 0"},
      {"output.power_mesh=63", "output.power_mesh: expected an even number"},
      {"checkpoint.every_step=5", "did you mean checkpoint.every_steps?"},
      {"sweep.generate.seed=1", "sweep.generate.seed: expected a list"},
      {"slurm.warning_seconds=3600", "slurm.warning_seconds: expected a whole number"},
      {"generate.seed=2", "either [input] or [generate]"}};
  for (const auto& [assignment, words] : faults) expect_refusal(from_file, {assignment}, words);
}

TEST_F(ConfigTest, RefusesKeysThatDoNotGoTogether) {
  expect_refusal("", {}, "input.file: missing");
  expect_refusal("[generate]\nper_sid = 8\n", {}, "did you mean generate.per_side?");
  expect_refusal("[generate]\nper_side = 8\n", {}, "cosmology: missing");
  expect_refusal("[generate]\nper_side = 8\n[cosmology]\n", {}, "box.size: missing");
  expect_refusal(from_lpt, {"generate.count=8"}, "generate.count");
  expect_refusal(from_lpt, {"generate.kind=uniform"}, "generate.per_side: only for");
  expect_refusal(from_file, {"output.times=1", "output.redshifts=1"}, "not both");
  expect_refusal(from_file, {"gravity.method=PM", "gravity.softening=0.1"},
                 "gravity.softening: not for gravity.method = \"pm\"");
  expect_refusal(from_tree, {"output.fields=density"}, "output.fields");
  expect_refusal(from_lpt, {"generate.radius=2"}, "generate.radius: only for");
  expect_refusal(from_tree, {"generate.pericentre=1"}, "generate.pericentre: only for two");
  expect_refusal(from_tree, {"generate.separation=1", "generate.pericentre=2"}, "is beyond");
  expect_refusal(from_tree, {"generate.separation=1", "generate.eccentricity=0.5"}, "apocentre");
}

TEST_F(ConfigTest, AnOverrideReplacesTheOtherWayOfStepping) {
  const TimeConfig adaptive = load(from_file + "[time]\nsteps = 5\n", {"time.accuracy=0.1"}).time;
  EXPECT_TRUE(adaptive.accuracy == 0.1 && !adaptive.steps);
  const TimeConfig fixed = load(from_file + "[time]\naccuracy = 0.1\n", {"time.steps=0"}).time;
  EXPECT_TRUE(fixed.steps == 0 && !fixed.accuracy);
  const TimeConfig both =
      load(from_file + "[time]\nsteps = 5\naccuracy = 0.1\n", {"time.steps=9"}).time;
  EXPECT_TRUE(both.steps == 9 && both.accuracy == 0.1);
}

TEST_F(ConfigTest, SetsAsideTheKeysThatAMethodHasNoUseFor) {
  const GravityConfig direct =
      load(from_tree, {"gravity.method=direct", "gravity.mesh=8", "gravity.tolerance=0.1"}).gravity;
  EXPECT_FALSE(direct.mesh);
  EXPECT_EQ(load(from_tree, {"gravity.method=treepm"}).gravity.assignment_order, 4);
  EXPECT_EQ(load(from_tree, {"gravity.method=pm", "gravity.softening=[]"}).gravity.assignment_order,
            2);
}

TEST_F(ConfigTest, SaysWhereTheFileIsWrong) {
  expect_refusal(from_file + "[gravity]\nmesh = 5\n", {}, "run.toml:4: gravity.mesh");
  expect_refusal(from_file + "[output]\nformat = arrays\n", {}, ":4: not valid TOML at `format");
  expect_refusal(from_file + "[cosmolgy]\n", {}, "did you mean [cosmology]?");
  expect_refusal("\xff\xfe[", {}, "UTF-16");
  EXPECT_THROW(load_config(folder.path() / "absent.toml", {}, {}), InputError);
  EXPECT_THROW(load_config(folder.path(), {}, {}), InputError);
}

TEST_F(ConfigTest, WrittenTextKeepsEveryKey) {
  const std::string rest = R"(
[box]
boundary = "periodic"
size = 1e+24

[units]
G = 2.0
length = 3.0
mass = 4.0
velocity = 5.0

[cosmology]
omega_m = 0.25
omega_lambda = 0.5
omega_b = 0.04
h = 0.6
n_s = 0.9
sigma8 = 0.7
sigma8_of = "matter"
w0 = -0.9
wa = 0.1
t_cmb = 2.5
n_eff = 2.0
m_nu = []

[particles]
precision = "extended"
subtract_bulk_velocity = false

[gravity]
method = "treepm"
mesh = 12
assignment = "tsc"
softening = [ 0.0, 0.5 ]
kernel = "plummer"
tolerance = 0.01
lattice_correction = false
balance_slabs = false

[time]
start = 0.1
end = 1.0
steps = 3
spacing = "log"
integrator = "bullfrog"
earlier_ends = [ 0.5 ]

[pipeline]
device = "cpu"
layout = "soa"
shuffle_seed = 9223372036854775807
shuffle_every = 0
tune = true
plugins = [ "/a.so", "/b.so" ]

[output]
dir = "/a \"b\"\\c\nd é"
times = [ 0.2, 0.3 ]
snapshots = false
precision = "double"
format = "arrays"
fields = [ "acceleration", "potential", "density" ]
subsample = 0.5
subsample_seed = 4
diagnostics_every = 5
power_spectrum = true
power_mesh = 32
multipoles = true
halos = true
linking_length = 0.15
min_members = 32
halo_members = true
halo_masses = true
subhalos = true
merger_trees = false
images = true
image_size = 100
frames_every = 2
view = "auto"
bound = false
profiles = false
orbits = false
trace = true

[checkpoint]
every_minutes = 2.5
every_steps = 7
wall_limit = 90.0
)";
  const std::string input = R"([input]
file = "/ics.h5"
group = "/g"
position = [ "p" ]
velocity = [ "u", "v", "w" ]
mass = "m"
id = "i"
velocity_convention = "gadget"
per_h = false
check_mass = false
check_values = false
convert_units = false
read_types = false
old_reading = true
)";
  const std::string lpt = R"([generate]
kind = "lpt"
seed = 0
per_side = 6
order = 1
fixed = true
paired = true
spectrum = "/pk.txt"
normalise = true
spectrum_redshift = 2.5
check_spectrum = false
check_noise = false
f_nl = 50.0
)";
  const std::string uniform = "[generate]\nkind = \"uniform\"\nseed = 3\ncount = 7\n";
  const std::string merger = R"([generate]
kind = "hernquist"
seed = 1
count = 9
mass = 2.0
radius = 3.0
truncation = 50.0
position = [ 1.0, 0.0, 0.0 ]
velocity = [ 0.0, 0.0, 2.0 ]
equilibrium = false
separation = 20.0
pericentre = 4.0
eccentricity = 0.9
mass_ratio = 0.5
)";
  for (const std::string& source : {input, lpt, uniform, merger}) {
    EXPECT_EQ(to_toml(load(source + rest)), "[format]\nversion = 1\n\n" + source + rest);
  }
}

TEST_F(ConfigTest, WrittenNumbersKeepTheirBits) {
  Config config = load(from_lpt);
  std::mt19937_64 random(1);
  while (config.output.times.size() < 1000) {
    const auto time = std::bit_cast<double>(random());
    if (std::isnormal(time)) config.output.times.push_back(time);
  }
  std::sort(config.output.times.begin(), config.output.times.end());
  const Config again = load(to_toml(config));
  EXPECT_EQ(again.output.times, config.output.times);
  EXPECT_TRUE(again.cosmology);
  EXPECT_FALSE(again.generate.value().spectrum_table);
}

}  // namespace
}  // namespace gpusim
