#include "sim/analysis/views.hpp"

#include "io/input/fault.hpp"

namespace gpusim {

PictureView film_view(const Setup& setup) {
  const PictureView view = setup.config.output.view;
  const bool travels = !setup.config.external.empty() && setup.orbit.reach > 2 * setup.orbit.size;
  return view == PictureView::automatic && travels ? PictureView::orbit : view;
}

std::optional<PictureFrame> frame_of(PictureView view, const ObserverContext& context,
                                     const Observation& seen) {
  if (view == PictureView::automatic) return std::nullopt;
  const Setup& setup = context.subject.setup;
  std::array<double, 3> centre = setup.orbit.centre;
  double width = 2.3 * setup.orbit.reach + 6 * setup.orbit.size;
  if (width == 0) width = setup.universe.radius;
  if (view == PictureView::remnant) {
    // Once it has dissolved, the debris is all there is to see.
    const Remnant remnant = context.shared->find_bound(seen).remnant;
    if (remnant.count > 0) centre = remnant.centre, width = 32 * setup.universe.radius;
  }
  width = setup.config.output.view_width.value_or(width);
  const std::array<double, 3> origin = setup.universe.origin_at(seen.moment.time);
  const auto internal = [&](double length) {
    return static_cast<float>(length / context.subject.scales.length);
  };
  return PictureFrame{internal(centre[0] - origin[0] - width / 2),
                      internal(centre[1] - origin[1] - width / 2), internal(width)};
}

void check_view(Setup& setup) {
  const OutputConfig& output = setup.config.output;
  if (output.view == PictureView::automatic) {
    if (output.view_width)
      refuse(R"(output.view_width: it needs output.view = "remnant" or "orbit")");
  } else if (!setup.universe.isolated) {
    refuse("output.view: the pictures of a periodic box show all of it; leave this out");
  }
}

}  // namespace gpusim
