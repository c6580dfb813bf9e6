#pragma once

#include <optional>

#include "kernels/maps/picture_frame.hpp"
#include "sim/engine/run_observer.hpp"

// Where pictures of an isolated system look.

namespace gpusim {

/// output.view, where a film of a system that travels through its host takes `auto` for `orbit`.
PictureView film_view(const Plan& plan);

constexpr Need need_of(PictureView view) {
  return view == PictureView::remnant ? Need::phase_space : Need::positions;
}

/// Nothing for `auto`, whose frame follows from the particles.
std::optional<PictureFrame> frame_of(PictureView view, const ObserverContext& context,
                                     const Readout& seen);

/// Throws InputError if the keys of the view do not suit the run.
void check_view(const Plan& plan);

}  // namespace gpusim
