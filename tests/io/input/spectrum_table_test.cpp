#include "io/input/spectrum_table.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "io/error.hpp"
#include "tests/io/output/scratch_folder.hpp"

namespace gpusim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

SpectrumFile read_file(const std::string& text) {
  const test::ScratchFolder folder;
  folder.write("table.txt", text);
  return read_spectrum_file(folder.path() / "table.txt");
}

SpectrumTable read_text(const std::string& text) { return read_file(text).table; }

std::string as_utf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

TEST(SpectrumTable, EverySpellingGivesTheSameRows) {
  const std::vector<std::string> spellings = {
      "0.01 2500.5\n0.5 80\n",
      "#    k/h    P\n   0.100000E-01   0.250050E+04\n   0.500000E+00   0.800000E+02\n",
      "# P(k) at redshift z=0\n#  1:k (h/Mpc)   2:P (Mpc/h)^3\n1e-2 2500.5\n5e-1 8e1",
      "\uFEFF0.01,2500.5\r\n0.5,80\r\n",
      "0.01 2500.5\r0.5 80\r",
      "k;P\n0,01;2500,5\n0,5;80\n",
      "k [h/Mpc]\tP(k) [(Mpc/h)^3]\n0,01\t2500,5\n0,5\t80\n",
      "\"k\",\"P\"\n\"0,01\",\"2500,5\"\n\"0,5\",\"80\"\n",
      "Linear spectrum, 2 rows\n\nk, P\n0.01, 2500.5,\n,,\n0.5, 80,\n\n",
      "0.01 2500.5 7 # first\n# between\n0.5 80 9\n",
      ",k,pk\n0,0.01,2500.5\n1,0.5,80\n",
      ",0,1\n0,0.01,2500.5\n1,0.5,80\n",
      "0.01,2500.5\n# above this k, P is a guess\n0.5 80!last\n",
      "P k\n2500.5 0.01\n80 0.5\n",
      "2\n1.0D-02 +2.5005d3\n.5 80.\n",
      "0.5 80\n0.01 2500.5\n",
      as_utf16("0.01\t2500.5\r\n0.5\t80\r\n")};
  for (const std::string& text : spellings) {
    SCOPED_TRACE(text);
    const SpectrumTable table = read_text(text);
    EXPECT_THAT(table.k, ElementsAre(0.01, 0.5));
    EXPECT_THAT(table.power, ElementsAre(2500.5, 80));
  }
}

TEST(SpectrumTable, NamesEachFault) {
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"", "fewer than two rows"},
      {"k P\n0.1 5\n", "fewer than two rows"},
      {"0.1 5\n0.2 nan\n", "line 2: P(k) is 'nan'"},
      {"0.1x 5\n0.2 4\n0.3 3\n", "line 1: k is '0.1x'"},
      {"0.1 n/a\n0.2 4\n0.3 3\n", "line 1: P(k) is 'n/a'"},
      {"0.1; n/a\n0.2; 4\n0.3; 3\n", "line 1: P(k) is 'n/a'"},
      {"0.1,\n0.2,4\n0.3,3\n", "line 1"},
      {"k,P\n,5\n0.2,4\n0.3,3\n", "line 2: k is ''"},
      {"0.1,5\n#DIV/0!,4\n0.3,3\n", "line 2: k is '#DIV/0!'"},
      {"-2 3.4\n-1 3.7\n", "line 1: k is -2"},
      {"0.1 5\n0.2 -4\n", "line 2: P(k) is -4"},
      {"0.1 5\n0.2 4\n0.3\n", "line 3"},
      {"0.1 5\n0.2 4\n0.2 3\n", "line 3: k = 0.2 follows 0.2"},
      {"0.1 5\n0.3 4\n0.2 3\n", "line 3"},
      {"0.1\t5,000\n0.2\t4.5\n", "line 1: a number has a comma"},
      {"1 0.1 5\n2 0.2 4\n", "counts the rows"},
      {"# k (1/Mpc) P\n0.1 5\n0.2 4\n", "other units"},
      {"# k/h CDM baryon\n0.1 5 5\n0.2 4 4\n", "not k and P(k)"},
      {"# 1:k (h/Mpc) 2:-T_cdm/k2\n0.1 5\n0.2 4\n", "not a transfer function"},
      {"# 1:k (h/Mpc) 2:d_m\n0.1 5\n0.2 4\n", "not a transfer function"},
      {"k,T(k)\n0.1,5\n0.2,4\n", "not a transfer function"},
      {"k Delta^2\n0.1 5\n0.2 4\n", "give 2 pi^2 Delta^2 / k^3"},
      {"log10(k) log10(P)\n0.1 5\n0.2 4\n", "not their logarithms"},
      {".1 .2 .3 .4 .5 .6 .7 .8\n8 7 6 5 4 3 2 1\n", "transpose"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { read_text(fault.first); }, ThrowsMessage<InputError>(HasSubstr(fault.second)))
        << fault.first;
  }
}

TEST(SpectrumTable, FindsTheRedshiftInComments) {
  const auto find_redshift = [](const std::string& line) {
    return read_file(line + "\n0.1 5\n0.2 4\n").redshift;
  };
  EXPECT_TRUE(find_redshift("# P(k) at redshift z=49").value().is_certain);
  for (const char* line :
       {"# z = 2.5", "P(k) at Redshift: 2.5", "# k P(z=2.5)", "# z_eq=3400 z=2.5"}) {
    EXPECT_EQ(find_redshift(line).value_or(StatedRedshift{}).value, 2.5) << line;
  }
  for (const char* line : {"# z_eq = 3400", "# size 3", "# zstart = 49", "# any redshift"}) {
    EXPECT_FALSE(find_redshift(line)) << line;
  }
}

TEST(SpectrumTable, NumbersComeBackExactlyWithAnySeparator) {
  EXPECT_TRUE(rc::check([] {
    const std::string separator = *rc::gen::element<std::string>(" ", "\t", ",", ", ", ";", "   ");
    const std::string ending = *rc::gen::element<std::string>("\n", "\r\n", " \n\n");
    SpectrumTable written;
    std::string text;
    double k = 0;
    for (int rows = *rc::gen::inRange(2, 20); rows > 0; --rows) {
      k += *rc::gen::inRange(1, 1'000'000) / 7e5;
      written.k.push_back(k);
      written.power.push_back(1e5 / *rc::gen::inRange(1, 1'000'000'000));
      text += fmt::format("{}{}{}{}", k, separator, written.power.back(), ending);
    }
    const SpectrumTable table = read_text(text);
    RC_ASSERT(table.k == written.k);
    RC_ASSERT(table.power == written.power);
  }));
}

TEST(SpectrumTable, AnyTextGivesASoundTableOrAnInputError) {
  EXPECT_TRUE(rc::check([] {
    const auto letter =
        rc::gen::elementOf(std::string("0123456789..,,;  \n\n\t-+eDkP#\"(:\xC2\xFF"));
    try {
      const SpectrumTable table = read_text(*rc::gen::container<std::string>(letter));
      RC_ASSERT(table.k.size() >= 2U && table.k.front() > 0);
      RC_ASSERT(std::is_sorted(table.k.begin(), table.k.end(), std::less_equal<>()));
    } catch (const InputError& error) {
      RC_ASSERT(std::string(error.what()).find('\n') == std::string::npos);
    }
  }));
}

}  // namespace
}  // namespace gpusim
