#pragma once

namespace gpusim {

/// The square of the x-y plane that a picture shows, in internal units.
struct PictureFrame {
  float left = 0;
  float bottom = 0;
  float width = 1;
};

/// Where a picture looks, and which of the projector's levels get its first and last shade.
struct Exposure {
  PictureFrame frame;
  int darkest = 0;
  int brightest = 0;
};

}  // namespace gpusim
