#pragma once

#include <vector>

#include "kernels/backend/atomics.hpp"
#include "kernels/backend/for_each.cuh"
#include "kernels/backend/mpi/ranks.hpp"
#include "kernels/particles/particle_store.hpp"

// Sorting particles by the ranks that they go to. A Route's operator()(slot, visit) calls
// visit(rank) for each rank that the particle in that slot goes to, if any.

namespace gpusim {

/// A particle on its way to another rank.
struct PackedParticle {
  static constexpr int kFields = static_cast<int>(Field::row);

  Word fields[kFields];
  Word index_halves[2];  ///< Two words, so that the record has no padding.

  GPUSIM_HD static PackedParticle of(const AnyView& particles, std::int64_t slot,
                                     const GlobalIndices& global_indices) {
    const std::uint64_t global_index = global_indices[particles[Field::row][slot]];
    PackedParticle packed_particle{
        {}, {static_cast<Word>(global_index), static_cast<Word>(global_index >> 32U)}};
    GPUSIM_UNROLL
    for (int f = 0; f < kFields; ++f) {
      const FieldView& field = particles[static_cast<Field>(f)];
      if (field.first != nullptr) packed_particle.fields[f] = field[slot];
    }
    return packed_particle;
  }

  [[nodiscard]] GPUSIM_HD std::uint64_t global_index() const {
    return std::uint64_t{index_halves[1]} << 32U | index_halves[0];
  }

  GPUSIM_HD void unpack(const AnyView& particles, std::int64_t slot, Row row,
                        const GlobalIndices& global_indices) const {
    GPUSIM_UNROLL
    for (int f = 0; f < kFields; ++f) {
      const FieldView& field = particles[static_cast<Field>(f)];
      if (field.first != nullptr) field[slot] = fields[f];
    }
    particles[Field::row][slot] = row;
    global_indices.of_row[row] = global_index();
  }
};

template <class Route>
struct CountRoutes {
  Route route;
  std::uint32_t* counters;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    route(slot, [&](int rank) { count_one(counters, rank); });
  }
};

template <class Route>
struct ListRoutes {
  Route route;
  std::uint32_t* counters;
  const std::int64_t* starts;
  std::uint32_t* slots;
  const std::uint32_t* among;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const std::int64_t slot = among == nullptr ? index : among[index];
    route(slot, [&](int rank) {
      const std::int64_t place = starts[rank] + take_ticket(counters, rank);
      if (place < starts[rank + 1]) slots[place] = static_cast<std::uint32_t>(slot);
    });
  }
};

class Dispatcher {
 public:
  Dispatcher(Device& device, const Ranks& ranks)
      : device_(&device), counters_(device, ranks.count), starts_(device, ranks.count + 1) {}

  /// How many of the first `particles` go to each rank.
  template <class Route>
  [[nodiscard]] Counts count(std::int64_t particles, const Route& route) const {
    device_->clear(counters_.data(), counters_.bytes());
    for_each(*device_, particles, CountRoutes<Route>{route, counters_.data()});
    const std::vector<std::uint32_t> counts =
        download(*device_, counters_.data(), counters_.size());
    return {counts.begin(), counts.end()};
  }

  /// Lists the slots of `wanted` of them for each rank in turn: any ones, in any order. They last
  /// until the next call. Given `among`, it looks only at the first `particles` of those slots.
  template <class Route>
  const std::uint32_t* list(std::int64_t particles, const Route& route, const Counts& wanted,
                            const std::uint32_t* among = nullptr) {
    const Counts starts = Ranks::starts_of(wanted);
    if (starts.back() > slots_.size()) slots_ = {*device_, starts.back() + starts.back() / 8};
    device_->copy(starts_.data(), starts.data(), starts_.bytes());
    device_->clear(counters_.data(), counters_.bytes());
    for_each(*device_, starts.back() > 0 ? particles : 0,
             ListRoutes<Route>{route, counters_.data(), starts_.data(), slots_.data(), among});
    device_->synchronize();  // The copy of the starts must not outlive them.
    return slots_.data();
  }

  [[nodiscard]] const std::uint32_t* listed() const { return slots_.data(); }

 private:
  Device* device_;
  Buffer<std::uint32_t> counters_;
  Buffer<std::int64_t> starts_;
  Buffer<std::uint32_t> slots_;
};

}  // namespace gpusim
