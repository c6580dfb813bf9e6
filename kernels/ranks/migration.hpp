#pragma once

#include <memory>

#include "kernels/particles/particle_store.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/ranks/exchange_buffer.hpp"

namespace gpusim {

class Dispatcher;

/// Sends each particle to the rank whose slab it is in, however far that is. Its buffers are small:
/// many particles go in several rounds. Both calls are collective.
class Migration {
 public:
  /// `whole` is the problem of all the ranks.
  Migration(Device& device, const Problem& whole, const ParticleFormat& format);
  ~Migration();

  static std::uint64_t bytes_for(const Problem& whole, const ParticleFormat& format);

  /// Returns the most particles that this rank will hold during move(), or at its end.
  std::int64_t plan(const ParticleStore& particles);

  /// `particles` must have that capacity. Slots and rows stay dense, but some particles get new
  /// ones. Returns whether any came or went here.
  bool move(ParticleStore& particles);

 private:
  void move_round(ParticleStore& particles, const Counts& sent, const Counts& received,
                  bool is_only_round);
  void close_gaps(ParticleStore& particles, const std::uint32_t* gaps, std::int64_t count);

  Problem whole_;
  std::unique_ptr<Dispatcher> dispatcher_;
  ExchangeBuffer exchange_buffer_;
  Buffer<std::uint32_t> free_slots_, free_rows_, tickets_;
  Buffer<std::uint32_t> leavers_;   ///< Their slots, if they all go in one round.
  Buffer<std::uint32_t> counters_;  ///< Of those for each rank, and of all.
  Counts leaving_, coming_;
};

}  // namespace gpusim
