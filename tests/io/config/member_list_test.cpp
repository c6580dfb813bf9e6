#include "io/config/member_list.hpp"

#include <random>

#include <gmock/gmock.h>

#include "io/error.hpp"

namespace gpusim {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

/// As "key key; value value; value value", where an empty cell is "-".
std::string parsed(std::string_view text) {
  const config::SweepAxis axis = config::parse_member_file(text, "m.csv", {{"order", {"tiles"}}});
  std::string all;
  for (const std::string& key : axis.keys) all += (all.empty() ? "" : " ") + key;
  for (const config::SweepAxis::Row& row : axis.rows) {
    all += ';';
    for (const auto& value : row.values) all += ' ' + (value ? value->spelling : "-");
  }
  return all;
}

const std::string clean = "cosmology.h,generate.seed,generate.paired\n0.65,1,false\n1.25,20,true\n";

std::string as_utf16(const std::string& ascii) {
  std::string bytes = "\xff\xfe";
  for (const char letter : ascii) bytes += {letter, '\0'};
  return bytes;
}

const std::vector<std::string> saved_forms{
    clean,
    as_utf16(clean),
    "\xef\xbb\xbf" + clean + "\x1a",
    "h;seed;paired\r\n0,65;1;FALSE\r\n1,250;20;TRUE",
    "H\tSeed\tPaired\t\r0.65\t1\tno\t\r\t\t\t\r1.25\t20\tyes\t\r",
    "sep=;\nDesign \"B, by seed;;\n;;\nh; seed; paired\n\n6,5E-01; 1; 0\n;;\n1,25; 20; 1\n",
    ("# Caf\xe9 runs,,\n\"h\",\"seed\",\"paired\"\n\"0,65\",\"1\",\"False\"\n\"1,25\", "
     "\"20\",True\n"),
    ",h,seed,paired\n0,0.65,1.0,False\n1,1.25,20.0,True\n",
    "# h seed paired\n6.50e-01  1.00e+00 0\n# a comment\n 1.25e+00\t2.00e+01 1 \n",
    "member|h|seed|paired|# why\n7|0.65|+1|0|\"a \"\"b\"\"\nc\"\n8|1.25\xc2\xa0|20|1|\n",
    "h,seed,paired\n0.65,1,0\nh,seed,paired\n1.25,20,1\n"};

TEST(MemberFile, IsReadAsPeopleSaveIt) {
  for (const std::string& text : saved_forms) {
    EXPECT_EQ(parsed(text), "cosmology.h generate.seed generate.paired; 0.65 1 false; 1.25 20 true")
        << text;
  }
}

TEST(MemberFile, KeepsWhatACellSays) {
  EXPECT_EQ(parsed("Omega M\n0,3\n"), "cosmology.omega_m; 0.3");
  EXPECT_EQ(parsed("w0\n\xe2\x88\x92"
                   "0.9\n"),
            "cosmology.w0; -0.9");
  EXPECT_EQ(parsed("seed\n9007199254740993\n"), "generate.seed; 9007199254740993");
  EXPECT_EQ(parsed("file,h\n007,\n\"\xc3\xa9, b\",1.250\n"),
            "input.file cosmology.h; \"007\" -; \"\xc3\xa9, b\" 1.25");
  EXPECT_EQ(parsed("\tseed\n0\t5\n"), "generate.seed; 5");
}

TEST(MemberFile, SaysHowItIsAmbiguousOrWrong) {
  const std::pair<std::string, std::string> faults[] = {
      {"size;seed\n1,250;1\n", "m.csv:2: box.size: 1,250 may mean 1.25 or 1250"},
      {"size;seed\n1.250;1\n", "1.250 may mean 1.25 or 1250"},
      {"size\th\n1.250\t0,7\n", "1.250 may mean 1.25 or 1250"},
      {"seed\n1.000\n", "may mean 1 or 1000"},
      {"seed\n1.23457E+11\n", "may have lost digits"},
      {"times;h\n[0,5];0,7\n", "may be a decimal one"},
      {"h,seed\n\n0,7,1\n",
       "m.csv:3: column 3 holds \"1\", and has no title; a value with a comma"},
      {",seed\n5,1\n", "column 1 holds \"5\""},
      {"h,seed\n0.7\n", "the row ends before the column seed"},
      {"order,h\n1,1\n", "may mean generate.order or pipeline.order"},
      {"h,H\n1,1\n", "cosmology.h has two columns"},
      {"A title\nh,sigma_8\n1,1\n",
       "m.csv:2: the title \"sigma_8\" is no key; did you mean cosmology.sigma8?"},
      {"h\n\"1\n2\n", "m.csv:2: a quote is not closed"},
      {"h,name\n1,caf\xe9\n", "m.csv: line 2: it is not UTF-8"},
      {"h\n\n", "no member below"},
      {"0.3,0.7\n", "no header"},
      {"PK\x03\x04", "save the sheet as CSV"},
      {"file\n" + std::string(4097, 'a'), "the limit is 4096 bytes"},
      {std::string((16 << 20) + 1, 'a'), "the limit is 16 MiB"}};
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { parsed(fault.first); }, ThrowsMessage<InputError>(HasSubstr(fault.second)));
  }
}

TEST(MemberFile, DamageGivesWholeRowsOrAMessageOfOneLine) {
  const std::string marks = "\",;\t \r\n#[].-1e\xff";
  std::mt19937 random(1);
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text = saved_forms[trial % saved_forms.size()];
    for (int edit = 0; edit <= trial % 3; ++edit) {
      const std::size_t place = random() % text.size();
      const std::size_t removed = random() % 3;
      text.replace(place, removed, 1, marks[random() % marks.size()]);
    }
    try {
      const config::SweepAxis axis = config::parse_member_file(text, "m.csv", {});
      for (const auto& row : axis.rows) EXPECT_EQ(row.values.size(), axis.keys.size());
    } catch (const InputError& fault) {
      EXPECT_THAT(fault.what(), testing::MatchesRegex("m\\.csv[^\n]*"));
    }
  }
}

}  // namespace
}  // namespace gpusim
