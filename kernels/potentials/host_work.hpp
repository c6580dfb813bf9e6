#pragma once

#include <cmath>
#include <cstring>

#include "kernels/backend/fold.hpp"
#include "kernels/particles/readout.hpp"

// A host that changes does work on each particle: the integral of the potential's derivative by
// time, along its orbit. The energy less that work is conserved. All is in internal units, and in
// the propagator's direction of time.

namespace gpusim::potentials {

inline constexpr DeclaredColumn<Word> kHostWork("host_work", 5, Saved::yes);

struct HostWork {
  double done = 0;  ///< Until the last sample.
  /// Of the last sample. It is NaN where `done` reaches to the next one, as a column of zeros does.
  double time = NAN;
  float power = 0;

  /// The trapezoid rule at the times of the forces is what the leapfrog's kicks amount to.
  GPUSIM_HD void add_sample(double now, float power_now) {
    if (!std::isnan(time)) done = std::fma(double{power + power_now}, (now - time) / 2, done);
    time = now;
    power = power_now;
  }

  GPUSIM_HD static HostWork load(const ColumnView<Word>& column, std::int64_t slot) {
    const Word words[4] = {column(slot, 0), column(slot, 1), ~column(slot, 2), ~column(slot, 3)};
    HostWork work{.power = as_float(column(slot, 4))};
    memcpy(&work.done, words, sizeof(double));
    memcpy(&work.time, words + 2, sizeof(double));
    return work;
  }

  GPUSIM_HD void store(const ColumnView<Word>& column, std::int64_t slot) const {
    Word words[4];
    memcpy(words, &done, sizeof(double));
    memcpy(words + 2, &time, sizeof(double));
    column(slot, 0) = words[0], column(slot, 1) = words[1];
    column(slot, 2) = ~words[2], column(slot, 3) = ~words[3];
    column(slot, 4) = as_word(power);
  }
};

/// Its `first` is null in a run whose host does no work.
ColumnView<Word> host_work_column(const ParticleStore& particles);

/// The sum over the particles, times their fixed-point masses. The forces must be up to date.
double sum_host_work(const FoldScratch& sums, const ReadoutSource& source);

void clear_host_work(const ParticleStore& particles);

}  // namespace gpusim::potentials
