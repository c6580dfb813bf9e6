#include <algorithm>
#include <iterator>
#include <numeric>

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "io/output/halo_file.hpp"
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
                     const MaybeArray& position, const MaybeArray& velocity, const MaybeArray& mass,
                     const MaybeArray& noise) {
  api::Options options{.overrides = overrides, .log = held.log.get()};
  if (noise) options.noise = {values_of<const float>(*noise), noise->size()};
  if (position) {
    options.particles = api::Particles{.count = static_cast<std::int64_t>(position->shape(0)),
                                       .position = numbers_of(position),
                                       .velocity = numbers_of(velocity),
                                       .mass = numbers_of(mass),
                                       .memory = memory_of(*position)};
  }
  held.it = std::make_unique<api::Simulation>(file ? api::Simulation::from_file(*file, options)
                                                   : api::Simulation::from_toml(toml, options));
}

/// To `time` or the end. Now and then it calls show(step, time). If that or a signal's handler
/// raises, the run first stops where it can be read and can go on.
void advance(HeldSimulation& held, std::optional<double> time, const nb::callable& show) {
  std::exception_ptr raised;
  Ticker ticker;
  const api::Watcher watcher = [&](const Moment& now) {
    if (!ticker.is_due()) return true;
    try {
      call_python([&] { show(now.step, now.time); });
    } catch (const nb::python_error&) {
      raised = std::current_exception();
    }
    return !raised;
  };
  {
    const InTurn turn;
    time ? held.it->advance_to(*time, watcher) : held.it->run(watcher);
  }
  if (raised) std::rethrow_exception(raised);
}

void read_into(HeldSimulation& held, int property, const Array& values) {
  const auto read = [&](auto* data) {
    held.it->read(static_cast<Property>(property), data, memory_of(values));
  };
  is_double(values) ? read(values_of<double>(values)) : read(values_of<float>(values));
}

auto power_columns(HeldSimulation& held, std::optional<int> mesh, std::optional<bool> multipoles) {
  std::map<std::string, std::vector<double>> columns;
  for (const PowerBin& bin : held.it->power_spectrum(mesh, multipoles)) {
    columns["k"].push_back(bin.k);
    columns["power"].push_back(bin.power);
    columns["modes"].push_back(static_cast<double>(bin.modes));
    columns["error"].push_back(bin.error);
    columns["trusted"].push_back(bin.is_trusted ? 1 : 0);
    if (bin.matter_power) columns["matter_power"].push_back(*bin.matter_power);
    if (!bin.multipoles) continue;
    columns["monopole"].push_back((*bin.multipoles)[0]);
    columns["quadrupole"].push_back((*bin.multipoles)[1]);
    columns["hexadecapole"].push_back((*bin.multipoles)[2]);
  }
  return columns;
}

/// A NumPy array that owns the values: of so many columns, or of one dimension for 0.
template <class T>
nb::object as_array(std::vector<T> values, std::size_t width = 0) {
  const std::array shape{values.size() / std::max<std::size_t>(width, 1), width};
  values.reserve(1);  // An empty array needs an address too.
  auto* owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned,
                          [](void* each) noexcept { delete static_cast<std::vector<T>*>(each); });
  return nb::cast(nb::ndarray<nb::numpy, T>(owned->data(), width > 0 ? 2 : 1, shape.data(), owner));
}

/// By their names within their groups.
nb::dict as_arrays(std::vector<HaloColumn> columns) {
  nb::dict arrays;
  for (HaloColumn& column : columns) {
    arrays[column.name.substr(column.name.find('/') + 1).c_str()] = std::visit(
        [&](auto& values) {
          return as_array(std::move(values), column.width > 1 ? column.width : 0);
        },
        column.values);
  }
  return arrays;
}

std::vector<HaloColumn> whole_columns(const HaloTable& table) {
  std::vector<HaloColumn> columns;
  table.read([&](const std::vector<HaloColumn>& piece) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto append = [&]<class Values>(Values& all) {
        std::ranges::copy(std::get<Values>(piece[i].values), std::back_inserter(all));
      };
      std::visit(append, columns[i].values);
    }
    if (columns.empty()) columns = piece;
  });
  return columns;
}

nb::dict halo_columns(HeldSimulation& held, std::optional<double> linking_length,
                      std::optional<int> min_members, std::optional<bool> masses,
                      std::optional<bool> subhalos) {
  std::vector<HaloColumn> columns;
  {
    const InTurn turn;
    columns = columns_of(held.it->halos(linking_length, min_members, {masses, subhalos}));
  }
  return as_arrays(std::move(columns));
}

nb::dict tree_arrays(HeldSimulation& held) {
  std::vector<HaloColumn> columns;
  {
    const InTurn turn;
    held.it->read_merger_trees([&](const MergerTrees& trees) {
      std::vector<std::int64_t> starts(trees.lengths.size());
      std::exclusive_scan(trees.lengths.begin(), trees.lengths.end(), starts.begin(),
                          std::int64_t{0});
      columns = whole_columns(trees.halos);
      columns.insert(columns.end(), {{"Time", trees.times},
                                     {"Redshift", trees.redshifts},
                                     {"Length", trees.lengths},
                                     {"StartOffset", starts}});
    });
  }
  return as_arrays(std::move(columns));
}

nb::tuple remnant_values(HeldSimulation& held, const std::optional<std::vector<int>>& types,
                         const std::optional<std::vector<std::uint64_t>>& ids) {
  api::BoundRemnant found;
  {
    const InTurn turn;
    found = held.it->remnant({types, ids});
  }
  return nb::make_tuple(found.mass, found.count, found.centre, found.velocity, found.radii,
                        as_array(std::move(found.is_bound)));
}

nb::dict lightcone_arrays(HeldSimulation& held) {
  std::optional<ConeParticles> particles;
  std::vector<double> edges, box_edges{0}, observers, rotations;
  std::vector<float> mass, convergence;
  std::vector<HaloColumn> halos;
  {
    const InTurn turn;
    held.it->read_lightcone([&](const Lightcone& cone) {
      if (cone.particles) particles = cone.particles(0, cone.rows);
      if (cone.halos.read) halos = whole_columns(cone.halos);
      for (const BoxShell& shell : cone.box_shells) {
        box_edges.push_back(shell.outer_edge);
        std::ranges::copy(shell.observer, std::back_inserter(observers));
        std::ranges::copy(shell.rotation, std::back_inserter(rotations));
      }
      edges = cone.shell_edges;
      for (int shell = 0; shell + 1 < std::ssize(edges); ++shell)
        std::ranges::copy(cone.mass(shell), std::back_inserter(mass));
      for (int source = 0; source < std::ssize(cone.source_redshifts); ++source)
        std::ranges::copy(cone.convergence(source), std::back_inserter(convergence));
    });
  }
  nb::dict arrays;
  arrays["BoxEdges"] = as_array(std::move(box_edges));
  arrays["BoxObservers"] = as_array(std::move(observers), 3);
  arrays["BoxRotations"] = as_array(std::move(rotations), 9).attr("reshape")(-1, 3, 3);
  if (!halos.empty()) arrays["Halo"] = as_arrays(std::move(halos));
  if (particles) {
    arrays["Coordinates"] = as_array(std::move(particles->positions), 3);
    arrays["Velocities"] = as_array(std::move(particles->velocities), 3);
    arrays["Ascale"] = as_array(std::move(particles->scale_factors));
    arrays["Masses"] = as_array(std::move(particles->masses));
    arrays["ParticleIDs"] = as_array(std::move(particles->ids));
  }
  if (edges.empty()) return arrays;
  const std::size_t pixels = mass.size() / (edges.size() - 1);
  arrays["ShellEdges"] = as_array(std::move(edges));
  arrays["Mass"] = as_array(std::move(mass), pixels);
  if (!convergence.empty()) arrays["Convergence"] = as_array(std::move(convergence), pixels);
  return arrays;
}

template <class Method>
auto without_arguments(Method method) {
  return [method](HeldSimulation& held) { return std::invoke(method, *held.it); };
}

}  // namespace

void bind_simulation(nb::module_& module) {
  using api::Simulation;
  const auto any = nb::arg();
  const auto maybe = nb::arg().none();
  nb::class_<HeldSimulation>(module, "Simulation")
      .def(nb::init<>())
      .def("open", open_simulation, maybe, any, any, maybe, maybe, maybe, maybe, WithoutGil())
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
      .def("power_spectrum", power_columns, maybe, maybe, WithoutGil())
      .def("halos", halo_columns, maybe, maybe, maybe, maybe)
      .def("remnant", remnant_values, maybe, maybe)
      .def("lightcone", lightcone_arrays)
      .def("merger_trees", tree_arrays)
      .def("step", without_arguments(&Simulation::step), WithoutGil())
      .def("time", without_arguments(&Simulation::time), WithoutGil())
      .def("steps", without_arguments(&Simulation::steps), WithoutGil())
      .def("is_done", without_arguments(&Simulation::is_done), WithoutGil())
      .def("state_hash", without_arguments(&Simulation::state_hash), WithoutGil())
      .def("timings", without_arguments(&Simulation::timings), WithoutGil())
      .def("warnings",
           [](HeldSimulation& held) { return texts_from([&] { return held.it->warnings(); }); })
      .def(
          "failed_checks",
          [](HeldSimulation& held) { return texts_from([&] { return held.it->failed_checks(); }); })
      .def("toml", without_arguments([](Simulation& sim) { return sim.config(); }), WithoutGil())
      .def("count", [](HeldSimulation& held) { return held.it->rows().count; })
      .def("masses", [](HeldSimulation& held) { return as_array(held.it->masses()); })
      .def("is_on_gpu",
           [](HeldSimulation& held) { return held.it->memory() == api::Memory::device; })
      .def("log", &HeldSimulation::log_text);
}

}  // namespace gpusim::python
