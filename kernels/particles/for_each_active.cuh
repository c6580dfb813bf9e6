#pragma once

#include "kernels/backend/select.cuh"
#include "kernels/particles/active_set.hpp"

namespace gpusim {

template <class Functor>
struct OnActive {
  ActiveSet active;
  Functor functor;

  [[nodiscard]] GPUSIM_HD bool keeps(std::int64_t slot) const { return active.has(slot); }
  GPUSIM_HD void operator()(std::int64_t visit) const { functor(active.slot(visit)); }
};

/// Calls functor(slot) for the active ones among `all` slots, in no order.
template <class Functor>
void for_each_active(Device& device, const ActiveSet& active, std::int64_t all,
                     const Functor& functor) {
  const OnActive<Functor> each{active, functor};
  if (active.is_all() || active.slots != nullptr) return for_each(device, active.visits(all), each);
  for_each_kept(device, all, each);
}

}  // namespace gpusim
