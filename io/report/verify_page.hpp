#pragma once

#include <string>

#include "io/output/verification.hpp"

namespace gpusim {

/// The text of verify.html.
std::string verify_page(const Verification& found);

/// Its first plot, as the text of verify.svg.
std::string verify_figure(const Verification& found);

}  // namespace gpusim
