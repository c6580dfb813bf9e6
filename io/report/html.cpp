#include "io/report/html.hpp"

#include <array>
#include <cmath>
#include <cstdint>

#include <fmt/format.h>

#include "io/report/style.hpp"
#include "io/text/words.hpp"
#include "io/version.hpp"

namespace gpusim::html {

std::string escaped(std::string_view text) {
  std::string safe(text);
  for (const auto& [sign, entity] :
       {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}})
    replace_all(safe, sign, entity);
  return safe;
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text((bytes.size() + 2) / 3 * 4, '=');
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view three = bytes.substr(first, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < three.size(); ++i) {
      bits |= std::uint32_t{static_cast<unsigned char>(three[i])} << (16 - 8 * i);
    }
    for (std::size_t i = 0; i <= three.size(); ++i) {
      text[first / 3 * 4 + i] = digits[bits >> (18 - 6 * i) & 63U];
    }
  }
  return text;
}

std::string number(double value, int digits) {
  const double size = std::abs(value);
  std::string text = size >= std::pow(10, digits) - 0.5 && size < 1e6
                         ? count(std::llround(size))
                         : fmt::format("{:.{}g}", size, digits);
  if (const std::size_t e = text.find('e'); e != std::string::npos)
    text = text.substr(0, e) + "×10" + superscript(std::stoi(text.substr(e + 1)));
  return value < 0 ? "−" + text : text;
}

std::string superscript(int value) {
  constexpr std::array kDigits{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text;
  for (const char sign : std::to_string(value)) text += sign == '-' ? "⁻" : kDigits.at(sign - '0');
  return text;
}

std::string count(long long value) {
  std::string text = std::to_string(value);
  const int sign = value < 0 ? 1 : 0;
  for (int at = static_cast<int>(text.size()) - 3; at > sign; at -= 3) text.insert(at, 1, ',');
  return text;
}

std::string duration(double ms) {
  if (ms >= 999.5) return number(ms / 1e3) + " s";
  return ms >= 0.9995 ? number(ms) + " ms" : number(1e3 * ms) + " µs";
}

std::string facts(const std::vector<Fact>& list) {
  std::string html = "<dl class=\"facts\">";
  for (const Fact& fact : list) {
    html +=
        fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(fact.name), escaped(fact.value));
  }
  return html + "</dl>\n";
}

std::string card(std::string_view title, std::string_view html, std::string_view caption) {
  if (html.empty()) return {};
  return fmt::format("<article>{}{}{}</article>\n",
                     title.empty() ? "" : "<h3>" + escaped(title) + "</h3>", html,
                     caption.empty() ? "" : "<p class=\"caption\">" + escaped(caption) + "</p>");
}

std::string wide(std::string_view html) {
  return html.empty() ? "" : fmt::format("<div class=\"wide\">{}</div>\n", html);
}

std::string section(std::string_view title, std::string_view html, bool side_by_side) {
  if (html.empty()) return {};
  return fmt::format("<section><h2>{}</h2><div class=\"{}\">\n{}</div></section>\n", escaped(title),
                     side_by_side ? "cards" : "stack", html);
}

std::string bar(double fraction, double inner) {
  const auto per_cent = [](double part) { return part > 1 ? 100 : part > 0 ? 100 * part : 0; };
  return fmt::format(
      R"(<span class="bar"><i style="width:{:.1f}%"></i><b style="width:{:.1f}%"></b></span>)",
      per_cent(fraction), per_cent(inner < fraction ? inner : fraction));
}

std::string share_of_peak_rate(double share, std::string_view bound) {
  if (share == 0) return "–";
  return fmt::format("{:.0f}% <small>{}</small>", 100 * share, bound == "memory" ? "mem" : "FMA");
}

std::string table(const std::vector<std::string>& headings,
                  const std::vector<std::vector<std::string>>& rows_html) {
  if (rows_html.empty()) return {};
  std::string html = "<div class=\"scroll\"><table><tr>";
  for (const std::string& heading : headings) html += "<th>" + escaped(heading) + "</th>";
  for (const std::vector<std::string>& row : rows_html) {
    html += "</tr>\n<tr>";
    for (const std::string& cell : row) html += "<td>" + cell + "</td>";
  }
  return html + "</tr></table></div>";
}

std::string preformatted(std::string_view text) { return "<pre>" + escaped(text) + "</pre>"; }

std::string page(std::string_view title, std::string_view subtitle, std::string_view html) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="format-version" content="1">
<title>{0} · gpusim</title>
<style>{1}</style>
</head>
<body>
<header><p class="brand">gpusim</p><h1>{0}</h1><p>{2}</p></header>
<main>
{3}</main>
<footer>Made by gpusim {4}, commit {5}</footer>
</body>
</html>
)",
                     escaped(title), kStyle, escaped(subtitle), html, escaped(version()),
                     escaped(commit()));
}

}  // namespace gpusim::html
