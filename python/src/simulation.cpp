#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.hpp"

namespace gpusim::python {
namespace {

using HeldSimulation = Held<api::Simulation>;
using MaybeArray = std::optional<Array>;

api::Numbers numbers_of(const MaybeArray& array) {
  if (!array) return {};
  return is_double(*array) ? api::Numbers(values_of<double>(*array))
                           : api::Numbers(values_of<float>(*array));
}

void open_simulation(HeldSimulation& held, const std::optional<std::filesystem::path>& file,
                     const std::string& toml, const std::vector<std::string>& overrides,
                     const MaybeArray& position, const MaybeArray& velocity,
                     const MaybeArray& mass) {
  api::Options options{.overrides = overrides, .log = &held.log};
  if (position) {
    options.particles = api::Particles{.count = static_cast<std::int64_t>(position->shape(0)),
                                       .position = numbers_of(position),
                                       .velocity = numbers_of(velocity),
                                       .mass = numbers_of(mass),
                                       .memory = memory_of(*position)};
  }
  held.it =
      file ? api::Simulation::from_file(*file, options) : api::Simulation::from_toml(toml, options);
}

/// To `time` or the end. Now and then it calls show(step, time). If that or a signal's handler
/// raises, the run first stops where it can be read and can go on.
void advance(HeldSimulation& held, std::optional<double> time, const nb::callable& show) {
  std::optional<nb::python_error> raised;
  Ticker ticker;
  const api::Watcher watcher = [&](const Moment& now) {
    if (!ticker.is_due()) return true;
    const nb::gil_scoped_acquire acquire;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      show(now.step, now.time);
    } catch (nb::python_error& error) {
      raised.emplace(std::move(error));
    }
    return !raised;
  };
  {
    const nb::gil_scoped_release release;
    time ? held.it->advance_to(*time, watcher) : held.it->run(watcher);
  }
  if (raised) throw nb::python_error(std::move(*raised));
}

void read_into(HeldSimulation& held, int property, const Array& values) {
  const auto read = [&](auto* data) {
    held.it->read(static_cast<Property>(property), data, memory_of(values));
  };
  is_double(values) ? read(values_of<double>(values)) : read(values_of<float>(values));
}

auto power_rows(HeldSimulation& held, std::optional<int> mesh) {
  std::vector<std::tuple<double, double, std::int64_t>> rows;
  for (const PowerBin& bin : held.it->power_spectrum(mesh))
    rows.emplace_back(bin.k, bin.power, bin.modes);
  return rows;
}

auto halo_columns(HeldSimulation& held, std::optional<double> linking_length,
                  std::optional<int> min_members) {
  HaloCatalogue halos = held.it->halos(linking_length, min_members);
  return std::tuple(std::move(halos.lengths), std::move(halos.masses), std::move(halos.positions),
                    std::move(halos.velocities));
}

/// For a method without arguments. It waits for its turn, so that it sees no step half done.
template <class Method>
auto in_turn(Method method) {
  return [method](HeldSimulation& held) {
    const std::scoped_lock lock(api::turn);
    return std::invoke(method, *held.it);
  };
}

}  // namespace

void bind_simulation(nb::module_& module) {
  using api::Simulation;
  const auto any = nb::arg();
  const auto maybe = nb::arg().none();
  nb::class_<HeldSimulation>(module, "Simulation")
      .def(nb::init<>())
      .def("open", open_simulation, maybe, any, any, maybe, maybe, maybe, WithoutGil())
      .def("advance", advance, maybe, any)
      .def("read", read_into, WithoutGil())
      .def(
          "density",
          [](HeldSimulation& held, std::optional<double> size,
             std::optional<std::array<double, 3>> centre, const Array& values) {
            held.it->density({static_cast<int>(values.shape(0)), size, centre},
                             values_of<float>(values));
          },
          maybe, maybe, any, WithoutGil())
      .def("power_spectrum", power_rows, maybe, WithoutGil())
      .def("halos", halo_columns, maybe, maybe, WithoutGil())
      .def("step", in_turn(&Simulation::step), WithoutGil())
      .def("time", in_turn(&Simulation::time), WithoutGil())
      .def("steps", in_turn(&Simulation::steps), WithoutGil())
      .def("is_done", in_turn(&Simulation::is_done), WithoutGil())
      .def("state_hash", in_turn(&Simulation::state_hash), WithoutGil())
      .def("timings", in_turn(&Simulation::timings), WithoutGil())
      .def("warnings",
           [](HeldSimulation& held) { return texts_from([&] { return held.it->warnings(); }); })
      .def("toml", in_turn([](Simulation& sim) { return to_toml(sim.subject().setup.config); }),
           WithoutGil())
      .def("count", [](HeldSimulation& held) { return held.it->rows().count; })
      .def("is_on_gpu",
           [](HeldSimulation& held) { return held.it->memory() == api::Memory::device; })
      .def("log", &HeldSimulation::log_text);
}

}  // namespace gpusim::python
