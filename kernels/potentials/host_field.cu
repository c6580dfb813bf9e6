#include "kernels/gravity/external_field.cuh"
#include "kernels/potentials/host_field.hpp"
#include "kernels/potentials/host_work.hpp"
#include "kernels/potentials/wrapped_sum.hpp"

namespace gpusim::potentials {
namespace {

template <class Probe>
GPUSIM_HD FieldValue field_at(const Host<double>& host, const Triple<double>& x, double time,
                              Probe& probe) {
  probe.x[0][0] = x.x, probe.x[1][0] = x.y, probe.x[2][0] = x.z;
  probe.time[0] = time;
  probe.template sum<With::potential>(host);
  return {{probe.acceleration[0][0], probe.acceleration[1][0], probe.acceleration[2][0]},
          probe.potential[0],
          probe.rate2[0],
          probe.per_length2[0],
          probe.per_height2[0]};
}

struct HostField {
  Host<double> host;

  GPUSIM_HD FieldValue operator()(const Triple<double>& x, double time) const {
    Probes<double, 1> probe{};
    return field_at(host, x, time, probe);
  }
};

struct AddWrappedField : FieldSums {
  Host<double> host;
  WorkUnits units;
  ColumnView<Word> column;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    if (!targets.active.has(slot)) return;
    WrappedProbes<double, 1> probe{};
    const FieldValue value = field_at(host, position(slot), targets.time, probe);
    const auto& [frequency2, per_length2, per_height2, change2, u] = probe.rates;
    const double ahead = units.time < 0 ? -1 : 1;
    add(slot, {value.acceleration,
               value.potential,
               frequency2,
               per_length2,
               per_height2,
               change2,
               {ahead * u.x, ahead * u.y, ahead * u.z}});
    if (!host.tables.does_work) return;
    HostWork work = HostWork::load(column, slot);
    work.add_sample(targets.time / units.time,
                    static_cast<float>(probe.power[0] * units.time / units.potential));
    work.store(column, slot);
  }
};

}  // namespace

void add_host_field(const ForceTargets& targets, const Host<double>& host, const WorkUnits& units) {
  if (host.tables.count == 0) return add_field(targets, HostField{host});
  const ParticleStore& particles = *targets.particles;
  for_each(particles.device(), particles.count(),
           AddWrappedField{{particles.view(), targets}, host, units, host_work_column(particles)});
}

Triple<double> host_acceleration(const Host<double>& host, const Triple<double>& x, double time) {
  WrappedProbes<double, 1> probe{};
  return field_at(host, x, time, probe).acceleration;
}

}  // namespace gpusim::potentials
