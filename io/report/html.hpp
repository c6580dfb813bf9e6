#pragma once

#include <string>
#include <string_view>
#include <vector>

// The parts that the pages are made of. A parameter named `html` goes in as it is; all other text
// is escaped.

namespace gpusim::html {

std::string escaped(std::string_view text);
std::string base64(std::string_view bytes);

/// As "−0.25" or "1.23×10¹⁴": with these significant digits, or all that a whole number under a
/// million has.
std::string number(double value, int digits = 3);
/// As "⁻³".
std::string superscript(int value);
/// As "16,777,216".
std::string count(long long value);
/// As "1.25 s" or "40 µs".
std::string duration(double ms);

struct Fact {
  std::string name;
  std::string value;
};

/// A row of headline figures.
std::string facts(const std::vector<Fact>& list);

/// Cards lie side by side where there is room, and fill each row; a wide one has a row to itself.
/// All three return nothing if `html` is empty.
std::string card(std::string_view title, std::string_view html, std::string_view caption = {});
std::string wide(std::string_view html);
std::string section(std::string_view title, std::string_view html, bool side_by_side = true);

/// Fills `fraction` of a table's cell, and the first `inner` of the cell in a deeper colour.
std::string bar(double fraction, double inner = 0);

/// As "62% memory", or a dash for a share of 0.
std::string share_of_peak_rate(double share, std::string_view bound);

/// The first column is text, and the others are figures.
std::string table(const std::vector<std::string>& headings,
                  const std::vector<std::vector<std::string>>& rows_html);

std::string preformatted(std::string_view text);

/// A whole document, which loads nothing and runs no script.
std::string page(std::string_view title, std::string_view subtitle, std::string_view html);

}  // namespace gpusim::html
