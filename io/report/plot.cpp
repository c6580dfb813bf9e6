#include "io/report/plot.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "io/output/colour_map.hpp"
#include "io/report/html.hpp"
#include "io/report/ruler.hpp"

// Places are in per cent of the frame. The drawing stretches to any size, and the axes are HTML
// around it, so that their text keeps its own.

namespace gpusim::html {
namespace {

constexpr int kColours = 6;
constexpr std::size_t kMostPoints = 600;

/// Of each stretch of a long series, keeps the lowest and the highest point.
void thin(std::vector<Point>& points) {
  if (points.size() <= kMostPoints) return;
  const auto stretch = static_cast<std::ptrdiff_t>(2 * points.size() / kMostPoints + 1);
  std::vector<Point> kept;
  for (auto first = points.begin(); first != points.end();) {
    const auto end = first + std::min(stretch, points.end() - first);
    const auto [low, high] =
        std::minmax_element(first, end, [](const Point& a, const Point& b) { return a.y < b.y; });
    kept.push_back(*std::min(low, high));
    kept.push_back(*std::max(low, high));
    first = end;
  }
  points = kept;
}

std::string colour_of(const Series& series) {
  return series.colour == kGrey ? "var(--soft)"
                                : fmt::format("var(--c{})", series.colour % kColours);
}

struct Frame {
  Ruler across, up;

  [[nodiscard]] double left(double x) const { return across.place(x); }

  /// The end of an error bar may lie outside, or below the zero of a log scale.
  [[nodiscard]] double top(double y) const {
    const double place = up.place(y);
    return place > 0 ? 100 - std::min(place, 100.0) : 100;
  }

  [[nodiscard]] std::string line(std::span<const Point> points, std::string_view style) const {
    std::string corners;
    for (const Point& point : points)
      corners += fmt::format("{:.2f},{:.2f} ", left(point.x), top(point.y));
    return fmt::format(R"(<polyline class="line {}" points="{}"/>)", style, corners);
  }

  [[nodiscard]] std::string grid() const {
    std::string path;
    for (const Ruler::Tick& tick : across.ticks()) {
      if (!tick.html.empty()) path += fmt::format("M{:.2f} 0V100", tick.place);
    }
    for (const Ruler::Tick& tick : up.ticks()) {
      if (!tick.html.empty()) path += fmt::format("M0 {:.2f}H100", 100 - tick.place);
    }
    return fmt::format(R"(<path class="grid" d="{}"/>)", path);
  }
};

std::string draw(const Series& series, const Frame& frame) {
  const std::span<const Point> points = series.points;
  const auto trusted = static_cast<std::size_t>(
      std::ranges::count_if(points, [&](const Point& p) { return p.x <= series.trusted_to; }));
  const bool only_dots = series.stroke == Stroke::dots;
  std::string svg = frame.line(points.first(only_dots ? 0 : trusted),
                               series.stroke == Stroke::dashed ? "dashed" : "solid");
  if (trusted < points.size())
    svg += frame.line(points.subspan(std::max<std::size_t>(trusted, 1) - 1), "untrusted");
  const bool has_dots =
      only_dots || trusted == 1 || (series.stroke == Stroke::dotted_line && trusted <= 64);
  std::string dots;  // Round ends of lines, which do not stretch as circles would.
  std::string bars;
  for (const Point& point : points.first(trusted)) {
    const double x = frame.left(point.x);
    if (has_dots) dots += fmt::format("M{:.2f} {:.2f}h.01", x, frame.top(point.y));
    if (point.error > 0) {
      bars += fmt::format("M{:.2f} {:.2f}V{:.2f}", x, frame.top(point.y - point.error),
                          frame.top(point.y + point.error));
    }
  }
  return fmt::format(R"(<g style="stroke:{}">{}<path class="dots" d="{}"/><path d="{}"/></g>)",
                     colour_of(series), svg, dots, bars);
}

/// Its ticks and its label, along the side of the frame that is called x or y.
std::string axis_html(char side, const Axis& axis, const Ruler& ruler) {
  std::string ticks;
  for (const Ruler::Tick& tick : ruler.ticks())
    ticks += fmt::format(R"(<span style="--at:{:.2f}%">{}</span>)", tick.place, tick.html);
  return fmt::format(R"(<div class="axis {}">{}<p class="label">{}</p></div>)", side, ticks,
                     escaped(axis.label));
}

std::string legend(const std::vector<Series>& series) {
  std::string html;
  const auto add = [&](std::string_view stroke, const std::string& colour, std::string_view text) {
    html += fmt::format(R"(<span><i style="border-top:2px {} {}"></i>{}</span>)", stroke, colour,
                        escaped(text));
  };
  for (const Series& each : series) {
    if (!each.label.empty())
      add(each.stroke == Stroke::dashed ? "dashed" : "solid", colour_of(each), each.label);
  }
  if (std::ranges::any_of(series, [](const Series& s) { return s.points.back().x > s.trusted_to; }))
    add("dotted", "var(--soft)", "not converged: no result");
  return html.empty() ? html : "<div class=\"legend\">" + html + "</div>";
}

bool can_show(const Axis& axis, double value) {
  return std::isfinite(value) && (axis.scale != Scale::log || value > 0);
}

std::string framed(const Axis& x, const Axis& y, std::vector<Series> series, bool is_square) {
  for (Series& each : series) {
    std::erase_if(each.points,
                  [&](const Point& p) { return !can_show(x, p.x) || !can_show(y, p.y); });
    thin(each.points);
  }
  std::erase_if(series, [](const Series& each) { return each.points.empty(); });
  if (series.empty()) return {};

  Frame frame{ruler_for(x, series, &Point::x), ruler_for(y, series, &Point::y)};
  if (is_square) {
    frame.across.widen_to(frame.up);
    frame.up.widen_to(frame.across);
  }
  std::string svg = frame.grid();
  for (const Series& each : series) svg += draw(each, frame);
  return fmt::format(R"(<div class="plot{}"><svg viewBox="0 0 100 100" preserveAspectRatio="none" )"
                     R"(role="img" aria-label="{} against {}">{}</svg>{}{}</div>{})",
                     is_square ? " square" : "", escaped(y.label), escaped(x.label), svg,
                     axis_html('x', x, frame.across), axis_html('y', y, frame.up), legend(series));
}

}  // namespace

std::string plot(const Axis& x, const Axis& y, std::vector<Series> series) {
  return framed(x, y, std::move(series), false);
}

std::string plan_view(const Axis& x, const Axis& y, std::vector<Series> series) {
  return framed(x, y, std::move(series), true);
}

std::string colour_bar(const Axis& axis, double darkest, double brightest) {
  if (!can_show(axis, darkest) || !can_show(axis, brightest)) return {};
  std::string stops;
  for (int shade = 0; shade < 256; shade += 17) {
    const Rgb& colour = colour_map()[shade];
    stops += fmt::format(",#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue);
  }
  return fmt::format(
      R"html(<div class="colours" style="background:linear-gradient(90deg{})">{}</div>)html", stops,
      axis_html('x', axis, Ruler(axis.scale, darkest, brightest, 0)));
}

}  // namespace gpusim::html
