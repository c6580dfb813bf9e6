#include "kernels/gravity/external_field.cuh"
#include "kernels/potentials/field_sum.hpp"
#include "kernels/potentials/host_field.hpp"

namespace gpusim::potentials {
namespace {

struct HostField {
  Host<double> host;

  GPUSIM_HD FieldValue operator()(const Triple<double>& x, double time) const {
    Probes<double, 1> probe{.x = {{x.x}, {x.y}, {x.z}}, .v = {}, .time = {time}};
    probe.sum<With::potential>(host);
    return {{probe.acceleration[0][0], probe.acceleration[1][0], probe.acceleration[2][0]},
            probe.potential[0],
            probe.rate2[0],
            probe.per_length2[0],
            probe.per_height2[0]};
  }
};

}  // namespace

void add_host_field(const ForceTargets& targets, const Host<double>& host) {
  add_field(targets, HostField{host});
}

Triple<double> host_acceleration(const Host<double>& host, const Triple<double>& x, double time) {
  return HostField{host}(x, time).acceleration;
}

}  // namespace gpusim::potentials
