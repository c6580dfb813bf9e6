#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "io/text/unit.hpp"
#include "io/version.hpp"
#include "python/src/bindings.hpp"
#include "sim/engine/device_choice.hpp"

NB_MODULE(_core, module) {
  using namespace gpusim;
  using namespace gpusim::python;
  nb::set_leak_warnings(false);  // JAX's caches keep a model until the process ends.
  respect_cpu_grant();
  handle_fork_and_exit();

  PyObject* input_error = PyErr_NewExceptionWithDoc(
      "gpusim.InputError",
      "A fault in a config, a file or an array, with the command line's message.", PyExc_ValueError,
      nullptr);
  module.attr("InputError") = nb::handle(input_error);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const InputError& fault) {
          PyErr_SetObject(static_cast<PyObject*>(type), text_of(fault.what()).ptr());
        }
      },
      input_error);
  module.attr("version") = version();
  module.attr("commit") = commit();
  module.attr("gpu_support") = gpu_support();
  module.def("unit_in_cgs", [](std::string_view text) {
    const std::optional<StatedUnit> unit = parse_unit(text);
    return unit && unit->value ? unit->value->cgs : 0.0;
  });

  nb::class_<StageSummary>(module, "Stage")
      .def_ro("name", &StageSummary::stage)
      .def_ro("variant", &StageSummary::variant)
      .def_ro("in_loop", &StageSummary::in_loop)
      .def_ro("calls", &StageSummary::calls)
      .def_ro("total_ms", &StageSummary::total_ms)
      .def_ro("median_ms", &StageSummary::median_ms)
      .def_ro("noise_ms", &StageSummary::noise_ms)
      .def_ro("bytes", &StageSummary::bytes)
      .def_ro("gb_per_s", &StageSummary::gb_per_s);
  nb::class_<api::Timings>(module, "Timings")
      .def_ro("stages", &api::Timings::stages)
      .def_ro("loop_ms", &api::Timings::loop_ms)
      .def_ro("peak_bytes", &api::Timings::peak_device_bytes);

  bind_arrays(module);
  bind_simulation(module);
  bind_model(module);
}
