#pragma once

#include "sim/plan/plan.hpp"
#include "sim/trees/tree_record.hpp"

namespace gpusim {

/// The subhalos where their branches cross the plan's lightcone, in the run's units. It can be read
/// for as long as both arguments last, and the record does not grow.
HaloTable cone_halos(const Plan& plan, TreeRecord& record);

}  // namespace gpusim
