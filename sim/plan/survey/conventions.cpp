#include "io/input/fault.hpp"
#include "sim/plan/choose_times.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

std::string_view name_of(VelocityConvention convention) {
  return convention == VelocityConvention::gadget ? "gadget" : "peculiar";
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
    if (!request.generates_lpt()) remarks.note("assumed: time.start = {}", *start);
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
