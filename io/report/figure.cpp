#include "io/report/figure.hpp"

#include <array>

#include <fmt/format.h>

#include "io/report/html.hpp"
#include "io/report/ruler.hpp"
#include "io/text/words.hpp"

namespace gpusim::html {
namespace {

/// The frame, in points. The legend lies to its right.
struct Sheet {
  static constexpr double kLeft = 62, kTop = 10, kWidth = 340, kHeight = 240, kLegend = 110;
  static constexpr double kBottom = kTop + kHeight, kRight = kLeft + kWidth;

  static double x(double per_cent) { return kLeft + kWidth * per_cent / 100; }
  static double y(double per_cent) { return kBottom - kHeight * per_cent / 100; }
};

std::string text_at(double x, double y, std::string_view anchor, std::string html) {
  if (html.empty()) return {};
  replace_all(html, "<sup>", R"(<tspan dy="-5" font-size="9">)");
  replace_all(html, "</sup>", "</tspan>");
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     html);
}

std::string inked(std::string_view path, const Series& series) {
  // Okabe and Ito's colours, which colour-blind readers can tell apart.
  constexpr std::array kInks{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"};
  const bool is_guide = series.colour == kGrey;
  return fmt::format(
      "<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"{}\" "
      "stroke-linejoin=\"round\"{}/>\n",
      path, is_guide ? "#888888" : kInks.at(series.colour % kInks.size()), is_guide ? 0.8 : 1.5,
      series.stroke == Stroke::dashed ? R"( stroke-dasharray="4 3")" : "");
}

}  // namespace

std::string figure(const Axis& x, const Axis& y, const std::vector<Series>& series) {
  const Ruler across = ruler_for(x, series, &Point::x);
  const Ruler up = ruler_for(y, series, &Point::y);
  std::string frame = fmt::format("M{} {}h{}v{}H{}z", Sheet::kLeft, Sheet::kTop, Sheet::kWidth,
                                  Sheet::kHeight, Sheet::kLeft);
  std::string svg;
  for (const auto& [place, html] : across.ticks()) {
    frame += fmt::format("M{:.1f} {}v-{}", Sheet::x(place), Sheet::kBottom, html.empty() ? 3 : 6);
    svg += text_at(Sheet::x(place), Sheet::kBottom + 16, "middle", html);
  }
  for (const auto& [place, html] : up.ticks()) {
    frame += fmt::format("M{} {:.1f}h{}", Sheet::kLeft, Sheet::y(place), html.empty() ? 3 : 6);
    svg += text_at(Sheet::kLeft - 6, Sheet::y(place) + 4, "end", html);
  }
  svg += text_at(Sheet::x(50), Sheet::kBottom + 36, "middle", escaped(x.label));
  svg += "<g transform=\"rotate(-90)\">" + text_at(-Sheet::y(50), 16, "middle", escaped(y.label)) +
         "</g>\n";

  double legend = Sheet::kTop + 10;
  for (const Series& each : series) {
    std::string path;
    for (const Point& point : each.points) {
      const double left = Sheet::x(across.place(point.x));
      path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', left,
                          Sheet::y(up.place(point.y)));
    }
    svg += inked(path, each);
    if (each.label.empty()) continue;
    svg += inked(fmt::format("M{} {}h18", Sheet::kRight + 8, legend), each) +
           text_at(Sheet::kRight + 30, legend + 4, "start", escaped(each.label));
    legend += 17;
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}pt" height="{1}pt" viewBox="0 0 {0} {1}" font-family="Helvetica, Arial, sans-serif" font-size="12">
<rect width="{0}" height="{1}" fill="white"/>
<path d="{2}" fill="none" stroke="black" stroke-width="0.8"/>
{3}</svg>
)",
      Sheet::kRight + Sheet::kLegend, Sheet::kBottom + 44, frame, svg);
}

}  // namespace gpusim::html
