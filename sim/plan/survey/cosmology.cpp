#include <algorithm>
#include <array>
#include <vector>

#include "io/config/key_table.hpp"
#include "io/input/fault.hpp"
#include "io/text/words.hpp"
#include "sim/plan/choose_times.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

struct Parameter {
  std::string_view name;
  std::optional<double> CosmologyConfig::*key;
  double Cosmology::*value;
};

/// omega_lambda is last, because its default follows from the others.
constexpr auto parameters = std::to_array<Parameter>({
    {"omega_m", &CosmologyConfig::omega_m, &Cosmology::omega_m},
    {"omega_b", &CosmologyConfig::omega_b, &Cosmology::omega_b},
    {"h", &CosmologyConfig::h, &Cosmology::h},
    {"n_s", &CosmologyConfig::n_s, &Cosmology::n_s},
    {"sigma8", &CosmologyConfig::sigma8, &Cosmology::sigma8},
    {"w0", &CosmologyConfig::w0, &Cosmology::w0},
    {"wa", &CosmologyConfig::wa, &Cosmology::wa},
    {"t_cmb", &CosmologyConfig::t_cmb, &Cosmology::t_cmb},
    {"n_eff", &CosmologyConfig::n_eff, &Cosmology::n_eff},
    {"omega_lambda", &CosmologyConfig::omega_lambda, &Cosmology::omega_lambda},
});

std::string_view name_of(VelocityConvention convention) {
  return convention == VelocityConvention::gadget ? "gadget" : "peculiar";
}

InputConfig with_conventions(InputConfig input, const FileFacts& facts, Remarks& remarks) {
  const bool stated = facts.conventions_are_stated;
  if (!input.per_h) {
    input.per_h = facts.per_h;
    if (!stated) {
      remarks.note("assumed: lengths and masses are {} (input.per_h)",
                   facts.per_h ? "in units with h, as in Mpc/h" : "without h");
    }
  } else if (stated && input.per_h != facts.per_h) {
    remarks.warn("input.per_h = {} overrides the input's {}", !facts.per_h, facts.per_h);
  }
  const VelocityConvention usual = facts.velocity_convention;
  if (!input.velocity_convention) {
    input.velocity_convention = usual;
    if (!stated) {
      remarks.note("assumed: velocities are peculiar{} (input.velocity_convention)",
                   usual == VelocityConvention::gadget ? " ones over sqrt(a)" : "");
    }
  } else if (stated && input.velocity_convention != usual) {
    remarks.warn("input.velocity_convention = {} overrides the input's {}",
                 name_of(*input.velocity_convention), name_of(usual));
  }
  return input;
}

/// The defaults serve a generator, but would misread a file.
void require_for_input(const CosmologyConfig& keys, const InputConfig& input) {
  if (!keys.omega_m) {
    refuse("cosmology.omega_m: missing; the run is comoving, and {} does not state it",
           input.file.string());
  }
  if (!keys.h && input.per_h == false) {
    refuse("cosmology.h: missing; the lengths and masses of {} are without h, and it states none",
           input.file.string());
  }
}

bool uses_table_as_given(const Config& config) {
  return config.generates_lpt() && config.generate->spectrum_table && !config.generate->normalise;
}

/// Whether the log should name the default of a parameter.
bool shapes_run(std::string_view name, const Config& config, const Cosmology& cosmology) {
  if (is_one_of(name, {"t_cmb", "n_eff"})) return cosmology.t_cmb > 0;
  if (name == "sigma8") return config.generates_lpt() && !uses_table_as_given(config);
  if (is_one_of(name, {"omega_b", "n_s"})) {
    return config.generates_lpt() && !config.generate->spectrum_table;
  }
  return true;
}

Cosmology fill_defaults(CosmologyConfig& keys, const Config& config, Remarks& remarks) {
  Cosmology cosmology;
  std::ranges::copy(keys.m_nu, cosmology.m_nu.begin());
  std::vector<std::string> defaults;
  for (const Parameter& parameter : parameters) {
    if (parameter.value == &Cosmology::omega_lambda) {
      cosmology.omega_lambda =
          1 - cosmology.omega_m - cosmology.omega_radiation() - cosmology.neutrinos(1).density;
    }
    std::optional<double>& key = keys.*parameter.key;
    const double value = key.value_or(cosmology.*parameter.value);
    if (!key && shapes_run(parameter.name, config, cosmology)) {
      defaults.push_back(fmt::format("{} = {:.9g}", parameter.name, value));
    }
    if (!config::is_in_range(fmt::format("cosmology.{}", parameter.name), value)) {
      refuse("cosmology.{}: the {} value {} makes no sense; give the right one", parameter.name,
             key ? "input's" : "default", value);
    }
    key = cosmology.*parameter.value = value;
  }
  if (!defaults.empty()) remarks.note("assumed: {}", listed(defaults));
  return cosmology;
}

}  // namespace

bool is_comoving(const Config& request, const FileFacts& stated, Remarks& remarks) {
  if (request.cosmology) {
    if (stated.comoving == Comoving::no) {
      remarks.warn("[cosmology] makes this run comoving, though the input is from a static one");
    }
    return true;
  }
  if (stated.comoving != Comoving::likely) return stated.comoving == Comoving::yes;
  if (request.time.start && *request.time.start <= 0) {
    remarks.warn("the input's header looks cosmological, but time.start = {} makes this run static",
                 *request.time.start);
    return false;
  }
  remarks.note("taken as cosmological from the header's Time, Redshift and Omega0");
  return true;
}

ResolvedCosmology resolve_cosmology(const Config& request, const FileFacts& stated, bool comoving,
                                    Remarks& remarks) {
  std::optional<InputConfig> input = request.input;
  if (!comoving) {
    if (request.generates_lpt())
      refuse("cosmology: missing; generate.kind = \"lpt\" needs this table");
    if (input && (input->per_h || input->velocity_convention)) {
      remarks.warn("input.per_h and input.velocity_convention have no effect in a static run");
    }
    return {input};
  }
  CosmologyConfig keys = request.cosmology.value_or(CosmologyConfig{});
  for (const Parameter& parameter : parameters) {
    keys.*parameter.key = given_or_stated(keys.*parameter.key, stated.cosmology.*parameter.key,
                                          fmt::format("cosmology.{}", parameter.name), remarks);
  }
  if (keys.m_nu.empty()) {
    keys.m_nu = stated.cosmology.m_nu;
  } else if (!stated.cosmology.m_nu.empty() && keys.m_nu != stated.cosmology.m_nu) {
    remarks.warn("cosmology.m_nu overrides the input's");
  }
  if (input) {
    input = with_conventions(*input, stated, remarks);
    require_for_input(keys, *input);
  }
  keys = with_radiation(keys, stated, input.has_value(), remarks);
  const Cosmology cosmology = fill_defaults(keys, request, remarks);
  if (request.generates_lpt() && cosmology.omega_b >= cosmology.omega_m) {
    refuse("cosmology.omega_b: {} must be less than omega_m, {}", cosmology.omega_b,
           cosmology.omega_m);
  }
  if (const double omega = cosmology.neutrinos(1).density;
      std::abs(cosmology.omega_curvature() + omega) < omega / 10) {
    remarks.warn(
        "omega_m and omega_lambda add up to 1, so the neutrinos' {:.3g} makes space curved: "
        "omega_m is the particles' matter alone; lower it or cosmology.omega_lambda by that much",
        omega);
  }
  return {input, keys, cosmology};
}

double resolve_start(const Config& request, const FileFacts& stated,
                     const std::optional<Cosmology>& cosmology, Remarks& remarks) {
  constexpr double usual_first_scale_factor = 0.02;
  const bool comoving = cosmology.has_value();

  std::optional<double> time = stated.time;
  if (time && (!std::isfinite(*time) || (comoving && *time <= 0))) time.reset();
  std::optional<double> start = given_or_stated(request.time.start, time, "time.start", remarks);
  if (!start && comoving && request.input) {
    refuse("time.start: missing; the run is comoving, and {} states no usable scale factor",
           request.input->file.string());
  }
  if (!start) {
    start = comoving ? usual_first_scale_factor : 0;
    remarks.note("assumed: time.start = {}", *start);
  }
  if (comoving && *start <= 0) {
    refuse("time.start: {} is no scale factor, and {} makes the run comoving", *start,
           stated.comoving == Comoving::yes ? "the cosmological input" : "[cosmology]");
  }
  // A generator scales its spectrum back from the present day.
  if (comoving && request.generate) check_expansion(*cosmology, *start, 1);
  return *start;
}

}  // namespace gpusim
