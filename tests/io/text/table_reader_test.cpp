#include "io/text/table_reader.hpp"

#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "io/error.hpp"

namespace gpusim {
namespace {

using namespace std::string_literals;

/// As "title title; cell cell; cell cell". The known titles begin with "a".
std::string table_in(const std::string& text, std::size_t least_numbers = 2) {
  const auto are_titles = [](const Reading& titles, std::int64_t /*line*/) {
    return !titles.words.empty() && titles.words.front() == "a";
  };
  std::istringstream stream(text);
  TableReader table(stream, "t", {least_numbers, {" # "}, are_titles});
  std::string all = fmt::format("{}", fmt::join(table.head().titles, " "));
  while (const Cells* cells = table.next_row()) all += fmt::format("; {}", fmt::join(*cells, " "));
  return all;
}

void expect_table_refused(const std::string& text, const std::string& words) {
  EXPECT_THAT([&] { table_in(text); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr(words)));
}

TEST(TableReader, EveryLayoutGivesTheSameCells) {
  for (const char* text : {"a,b\n1,-2\n3,4", "Run 1 of 2\r\ra;b;\r1;-2;\r;;\r3;4;\r\x1a",
                           "% columns: a, b\n! more\n 1  -2 # first\n3\t4\n",
                           "a\tb\n1\t-2\n3\t\t4\n", "| a | b |\n|---|---|\n| 1 | -2 |\n| 3 | 4 |\n",
                           "\uFEFF\"a\",\"b\"\r\n'1',\"\u22122\"\r\n3\u00A04\r\n"}) {
    EXPECT_EQ(table_in(text), "a b; 1 -2; 3 4") << text;
  }
}

TEST(TableReader, TheNumbersShowWhetherACommaSeparates) {
  EXPECT_EQ(table_in("1,5 2,5\n3 4"), " ; 1,5 2,5; 3 4");
  EXPECT_EQ(table_in("1,5 | 2\n3 | 4"), " ; 1,5 2; 3 4");
  EXPECT_EQ(table_in("1, 2\n3.5, 4"), " ; 1 2; 3.5 4");
}

TEST(TableReader, ASpreadsheetsErrorIsNoComment) {
  EXPECT_EQ(table_in("a,b\n1,2\n#N/A,3\n#END\n#WERT!,4"), "a b; 1 2; #N/A 3; #WERT! 4");
}

TEST(TableReader, TextKeepsItsSignsAndMaySpanLines) {
  EXPECT_EQ(table_in("a,b\n/x\u2013y,\"1,\n\n# 2\"\n# no row\n%,5\" # 6", 0),
            "a b; /x\u2013y 1,\n\n# 2; % 5\" # 6");
}

TEST(TableReader, TheByteOrderMarkChoosesTheEncoding) {
  EXPECT_EQ(table_in("\xFF\xFE"
                     "1\0 \0"
                     "2\0"s),
            " ; 1 2");
  EXPECT_EQ(table_in("\xFE\xFF\0"
                     "1\0 \0"
                     "2"s),
            " ; 1 2");
  expect_table_refused(
      "1\0 \0"
      "2\0"s,
      "line 1 has a zero byte");
}

TEST(TableReader, BytesThatDoNotDecodeMayOnlyStandInComments) {
  EXPECT_EQ(table_in("# caf\xe9\n1 2 # \xff\n"), " ; 1 2");
  expect_table_refused("1 2 x\n3 4 caf\xe9\n", "t: line 2: it is not UTF-8");
}

TEST(TableReader, ALastRowOfTotalsIsRefused) {
  expect_table_refused("a,b,c\nx,1,2\ny,3,4\nTotal,4,6\n", "line 4 looks like");
}

TEST(TableReader, RowsMustFit) {
  expect_table_refused("a,b\n5,6,7\n", "the titles in line 1 do not fit the 3 values in line 2");
  expect_table_refused("1,2\n\n3,4,5\n", "line 3 has 3 values, but the table has 2 columns");
}

}  // namespace
}  // namespace gpusim
