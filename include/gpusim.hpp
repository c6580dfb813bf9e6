#pragma once

// gpusim as a library: link gpusim::sim, and see docs/library.md.
//
//     auto sim = gpusim::api::Simulation::from_file("run.toml");
//     sim.advance_to(0.5);
//     std::vector<double> xyz = sim.read(gpusim::Property::position);
//
// A simulation writes no file, handles no signal, and prints only where Options::log says. Bad
// input throws gpusim::InputError with the command line's message; any other failure, a
// std::exception.

#include "gpusim/model.hpp"
#include "gpusim/simulation.hpp"
