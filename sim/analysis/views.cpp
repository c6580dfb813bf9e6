#include "sim/analysis/views.hpp"

#include "io/input/fault.hpp"

namespace gpusim {

PictureView film_view(const Plan& plan) {
  const PictureView view = plan.config.output.view;
  const bool travels =
      !plan.config.external.empty() && plan.farthest_from_host > 2 * plan.input->orbit.size;
  return view == PictureView::automatic && travels ? PictureView::orbit : view;
}

std::optional<PictureFrame> frame_of(PictureView view, const ObserverContext& context,
                                     const Readout& seen) {
  if (view == PictureView::automatic) return std::nullopt;
  const Plan& plan = context.plan;
  std::array<double, 3> centre = plan.input->orbit.centre;
  double width = 2.3 * plan.farthest_from_host + 6 * plan.input->orbit.size;
  if (width == 0) width = plan.universe.radius;
  if (view == PictureView::remnant) {
    // Once it has dissolved, the debris is all there is to see.
    const Remnant remnant = context.shared->find_bound(seen).remnant;
    if (remnant.count > 0) centre = remnant.centre, width = 32 * plan.universe.radius;
  }
  width = plan.config.output.view_width.value_or(width);
  const std::array<double, 3> origin = plan.universe.origin_at(seen.moment.time);
  const auto internal = [&](double length) {
    return static_cast<float>(length / context.plan.scales.length);
  };
  return PictureFrame{internal(centre[0] - origin[0] - width / 2),
                      internal(centre[1] - origin[1] - width / 2), internal(width)};
}

void check_view(const Plan& plan) {
  const OutputConfig& output = plan.config.output;
  if (output.view == PictureView::automatic) {
    if (output.view_width)
      refuse(R"(output.view_width: it needs output.view = "remnant" or "orbit")");
  } else if (!plan.universe.isolated) {
    refuse("output.view: the pictures of a periodic box show all of it; leave this out");
  }
}

}  // namespace gpusim
