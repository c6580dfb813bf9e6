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
                const std::string& toml, const std::vector<std::string>& overrides) {
  const auto check_signals = [ticker = std::make_shared<Ticker>()] {
    if (ticker->is_due()) call_python();
  };
  const api::ModelOptions options{overrides, held.log.get(), check_signals};
  held.it = std::make_unique<api::Model>(file ? api::Model::from_file(*file, options)
                                              : api::Model::from_toml(toml, options));
}

void model_density(HeldModel& held, const Array& noise, const Array& contrast,
                   const api::Parameters& changes) {
  held.it->density(values_of<float>(noise), values_of<float>(contrast), changes);
}

auto model_vjp(HeldModel& held, const Array& noise, const Array& cotangent, const Array& by_noise,
               const api::Parameters& changes, bool with_parameters) {
  const auto [parameters, reversal_error] =
      held.it->vjp(values_of<float>(noise), values_of<float>(cotangent), values_of<float>(by_noise),
                   changes, with_parameters);
  return std::pair(parameters, reversal_error);
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<HeldModel>(module, "Model")
      .def(nb::init<>())
      .def("open", open_model, nb::arg().none(), nb::arg(), nb::arg(), WithoutGil())
      .def("density", model_density, WithoutGil())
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
      .def("per_side", [](HeldModel& held) { return held.it->per_side(); })
      .def("mesh", [](HeldModel& held) { return held.it->mesh(); })
      .def("is_on_gpu", [](HeldModel& held) { return held.it->memory() == api::Memory::device; })
      .def("toml", [](HeldModel& held) { return held.it->config(); })
      .def("recipe", [](HeldModel& held) { return held.it->recipe(); })
      .def("log", &HeldModel::log_text);
}

}  // namespace gpusim::python
