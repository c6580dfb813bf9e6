// libFuzzer's harness, which tools/fuzz builds and runs. Each parser must read any bytes or refuse
// them: another exception ends the run, as a sanitizer's finding does.

#include <cstdlib>
#include <iostream>

#include <nlohmann/json.hpp>

#include "io/config/external_kinds.hpp"
#include "io/config/member_list.hpp"
#include "io/error.hpp"
#include "io/hdf5/file.hpp"
#include "io/input/measured_costs.hpp"
#include "io/input/plain/column_titles.hpp"
#include "io/input/spectrum_table.hpp"
#include "io/legacy/old_checkpoint.hpp"
#include "io/output/ensemble.hpp"
#include "tests/io/input/sound_files.hpp"
#include "tests/io/output/scratch_folder.hpp"

namespace gpusim::test {
namespace {

namespace fs = std::filesystem;

struct Parser {
  void (*parse)(const std::string& bytes);
  std::vector<std::string> seeds{};
};

std::string contents(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw std::runtime_error("cannot read " + file.string());
  return {std::istreambuf_iterator<char>(stream), {}};
}

fs::path file_with(const std::string& bytes) {
  static const ScratchFolder folder;
  fs::remove(folder.path() / "input");  // Some file systems sync a file that is overwritten.
  folder.write("input", bytes);
  return folder.path() / "input";
}

void parse_particles(const std::string& bytes) { read_whole(file_with(bytes)); }

/// The bytes are two arrays, which get the checksums that a changed archive would lack.
void parse_archived_arrays(const std::string& bytes) {
  const std::size_t second = std::min(bytes.find("\x93NUMPY", 1), bytes.size());
  parse_particles(
      npz({{"w.npy", bytes.substr(0, second)}, {"m.npy", bytes.substr(second)}}, false));
}

/// The bytes are the pickled names of a frame's columns.
void parse_frame(const std::string& bytes) {
  const fs::path path = file_with("");
  {
    const hdf5::File file = hdf5::File::create(path);
    const hdf5::Group frame = file.create_group("frame");
    frame.write_text("pandas_type", "frame_table");
    frame.write_text("info", bytes);
    const hdf5::Handle row(H5Tcreate(H5T_COMPOUND, 16), "", "make a type");
    H5Tinsert(row.id(), "index", 0, H5T_NATIVE_INT64);
    H5Tinsert(row.id(), "values_block_0", 8, H5T_NATIVE_DOUBLE);
    frame.create_dataset("table", row.id(), {1}).write_text("values_block_0_kind", bytes);
  }
  read_whole(path);
}

void parse_units(const std::string& bytes) {
  parse_unit(bytes);
  split_title(bytes);
}

void parse_configs(const std::string& bytes) {
  parse_written_config(to_toml(load_config(file_with(bytes), {}, {})));
}

/// A file of gpusim's own that is damaged is no fault of the user's, so it is no InputError.
template <typename Read>
void read_own(Read read) {
  try {
    read();
  } catch (const std::runtime_error&) {
    return;
  }
}

std::map<std::string, Parser> parsers() {
  constexpr std::size_t checkpoint_header = 48;
  std::map<std::string, Parser> all = {
      {"npz",
       {parse_archived_arrays,
        {npy("'<f2'", "(2, 6)", 24) + npy("'<f2'", "(2,)", 4),
         npy("[('pos', '<f4', (3,))]", "(2,)", 24) + npy("'<f4'", "()", 4)}}},
      {"pandas",
       {parse_frame, {"(lp0\nVx\np1\naS'y'\np2\naI3\na.", "(dp0\nVindex_name\np1\nVid\np2\ns."}}},
      {"units",
       {parse_units,
        {"$10^{10} h^{-1} M_{\\odot}$", "sqrt(Mm)*km.s**(-1/2)", "2:vx_km_per_s (1)",
         "m(t=0)_[Msun]"}}},
      {"spectrum",
       {[](const std::string& bytes) { read_spectrum_file(file_with(bytes)); },
        {"# at redshift z=2\n# 1:k (h/Mpc) 2:P (Mpc/h)^3\n0.1 20\n0.2 10 ! a\n",
         "k [1/Mpc];P [Mpc^3]\n0,5;2\n0,1;3\n"}}},
      {"json",
       {[](const std::string& bytes) { read_measured_costs(file_with(bytes)); },
        {contents("tests/released/finished/arrays/out/timings.json"),
         contents("tests/released/bench/out/bench.json")}}},
      {"config",
       {parse_configs,
        {contents("configs/small.toml"), contents("configs/stream.toml"),
         contents("configs/sweep.toml"), contents("configs/merger.toml"),
         contents("configs/survey.toml")}}},
      {"stored_config",
       {[](const std::string& bytes) { parse_written_config(bytes); },
        {contents("tests/cli/checkpoint_version_1/config.toml")}}},
      {"override",
       {[](const std::string& bytes) { parse_config("input.file = 'a'", {bytes}, {}, false); },
        {"output.times=[0.5,1e0]", "units.length=1e3 pc", "input.position=[a, 'b',c]"}}},
      {"members",
       {[](const std::string& bytes) { config::parse_member_file(bytes, "members", {}); },
        {"cosmology.omega_m;generate.seed;output.dir\n0,3;1;\"a\nb\"\n# c\n0,25;2;\n"}}},
      {"old_checkpoint",
       {[](const std::string& bytes) { read_own([&] { legacy::upgrade_checkpoint(bytes); }); },
        {contents("tests/cli/checkpoint_version_1/checkpoint_0000000003.bin")
             .substr(checkpoint_header)}}},
      {"power",
       {[](const std::string& bytes) { read_own([&] { read_power(file_with(bytes)); }); },
        {"k,power,modes,trusted\n0.1,20,6,1\n"}}}};
  for (const auto& [format, bytes] : sound_files())
    all.try_emplace(format, Parser{parse_particles}).first->second.seeds.push_back(bytes);
  return all;
}

void (*chosen_parser)(const std::string& bytes) = nullptr;

}  // namespace
}  // namespace gpusim::test

// NOLINTBEGIN(readability-identifier-naming,concurrency-mt-unsafe)

/// GPUSIM_CORPUS is a folder that is named after a parser, and gets its seeds. Without it, the
/// parsers are listed.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  // The real kinds are registered in sim/, which is not linked.
  gpusim::external_kinds()["milky_way"] = {"milky_way", {{"mass", {}, 1}}};
  const auto parsers = gpusim::test::parsers();
  const char* corpus = std::getenv("GPUSIM_CORPUS");
  if (corpus == nullptr) {
    for (const auto& [name, parser] : parsers) std::cout << name << '\n';
    std::exit(0);
  }
  const auto& parser = parsers.at(std::filesystem::path(corpus).filename());
  gpusim::test::chosen_parser = parser.parse;
  for (std::size_t i = 0; i < parser.seeds.size(); ++i)
    std::ofstream(fmt::format("{}/seed_{}", corpus, i), std::ios::binary) << parser.seeds[i];
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  try {
    gpusim::test::chosen_parser({bytes, size});
  } catch (const gpusim::InputError&) {
    return 0;
  }
  return 0;
}

// NOLINTEND(readability-identifier-naming,concurrency-mt-unsafe)
