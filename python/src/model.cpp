#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.hpp"

namespace gpusim::python {
namespace {

using HeldModel = Held<api::Model>;

void open_model(HeldModel& held, const std::optional<std::filesystem::path>& file,
                const std::string& toml, const std::vector<std::string>& overrides,
                bool of_particles) {
  const auto check_signals = [ticker = std::make_shared<Ticker>()] {
    if (ticker->is_due()) call_python();
  };
  const api::ModelOptions options{
      overrides, held.log.get(), check_signals,
      of_particles ? api::ModelOutputs::particles : api::ModelOutputs::density};
  held.it = std::make_unique<api::Model>(file ? api::Model::from_file(*file, options)
                                              : api::Model::from_toml(toml, options));
}

/// The density; or the displacements and the velocities, of which either may be missing.
using Outputs = std::vector<std::optional<Array>>;

template <class T>
api::ModelParticles<T> particles_of(const Outputs& arrays) {
  const auto values = [&](int i) { return arrays[i] ? values_of<T>(*arrays[i]) : nullptr; };
  return {values(0), values(1)};
}

void model_forward(HeldModel& held, const Array& noise, const Outputs& outputs,
                   const api::Parameters& changes) {
  const float* given = values_of<float>(noise);
  outputs.size() == 1 ? held.it->density(given, values_of<float>(outputs[0].value()), changes)
                      : held.it->particles(given, particles_of<float>(outputs), changes);
}

auto model_vjp(HeldModel& held, const Array& noise, const Outputs& cotangents,
               const Array& by_noise, const api::Parameters& changes, bool with_parameters) {
  const auto vjp = [&](const auto& cotangent) {
    return held.it->vjp(values_of<float>(noise), cotangent, values_of<float>(by_noise), changes,
                        with_parameters);
  };
  const auto [parameters, reversal_error] = cotangents.size() == 1
                                                ? vjp(values_of<float>(cotangents[0].value()))
                                                : vjp(particles_of<const float>(cotangents));
  return std::pair(parameters, reversal_error);
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<HeldModel>(module, "Model")
      .def(nb::init<>())
      .def("open", open_model, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), WithoutGil())
      .def("forward", model_forward, WithoutGil())
      .def("vjp", model_vjp, WithoutGil())
      .def(
          "draw_noise",
          [](HeldModel& held, const Array& noise) { held.it->draw_noise(values_of<float>(noise)); },
          WithoutGil())
      .def(
          "timings", [](HeldModel& held) { return held.it->timings(); }, WithoutGil())
      .def("take_warnings",
           [](HeldModel& held) { return texts_from([&] { return held.it->take_warnings(); }); })
      .def("parameters", [](HeldModel& held) { return held.it->parameters(); })
      .def("times", [](HeldModel& held) { return held.it->times(); })
      .def("per_side", [](HeldModel& held) { return held.it->per_side(); })
      .def("mesh", [](HeldModel& held) { return held.it->mesh(); })
      .def("is_on_gpu", [](HeldModel& held) { return held.it->memory() == api::Memory::device; })
      .def("toml", [](HeldModel& held) { return held.it->config(); })
      .def("recipe", [](HeldModel& held) { return held.it->recipe(); })
      .def("log", &HeldModel::log_text);
}

}  // namespace gpusim::python
