// Whatever is done to a file, reading it gives particles or an InputError. tools/fuzz goes further.

#include <random>

#include <gtest/gtest.h>

#include "io/error.hpp"
#include "tests/io/input/sound_files.hpp"
#include "tests/io/output/scratch_folder.hpp"

namespace gpusim {
namespace {

void mangle(std::string& bytes, std::mt19937& random) {
  static const std::vector<std::string> words = {"\n",
                                                 ",",
                                                 ";",
                                                 " ",
                                                 "\t",
                                                 "|",
                                                 "#",
                                                 "\"",
                                                 "(",
                                                 ")",
                                                 "[",
                                                 "]",
                                                 "'",
                                                 "-",
                                                 ".",
                                                 "^",
                                                 "/h",
                                                 "sqrt",
                                                 "0",
                                                 "1",
                                                 "1e308",
                                                 "nan",
                                                 "mass",
                                                 "px",
                                                 "O",
                                                 "True, ",
                                                 ": ",
                                                 "\xFF\xFF\xFF\xFF",
                                                 "99999999999999999999"};
  const std::size_t at = random() % (bytes.size() + 1);
  const std::string& word = words[random() % words.size()];
  const std::size_t kind = random() % 8;
  if (kind < 2) bytes.replace(at, 1, 1, static_cast<char>(random()));
  if (kind == 2 || kind == 3) bytes.replace(at, word.size(), word);
  if (kind == 4) bytes.insert(at, word);
  if (kind == 5) bytes.erase(at, random() % 8);
  if (kind == 6) bytes.insert(at, bytes.substr(random() % (bytes.size() + 1), random() % 40));
  if (kind == 7 && random() % 4 == 0) bytes.resize(at);
}

TEST(MangledFiles, AreReadOrRefused) {
  constexpr int rounds = 130;
  const test::ScratchFolder folder;
  std::mt19937 random(1);
  for (const auto& [format, sound] : test::sound_files()) {
    folder.write("input", sound);
    ASSERT_NO_THROW(test::read_whole(folder.path() / "input")) << sound;
    int refused = 0;
    for (int round = 0; round < rounds; ++round) {
      std::string bytes = sound;
      for (int edits = 1 + round % 4; edits > 0; --edits) mangle(bytes, random);
      folder.write("input", bytes);
      try {
        test::read_whole(folder.path() / "input");
      } catch (const InputError&) {
        ++refused;
      } catch (const std::exception& other) {
        FAIL() << other.what() << " for " << testing::PrintToString(bytes);
      }
    }
    EXPECT_GT(refused, 0);
  }
}

}  // namespace
}  // namespace gpusim
