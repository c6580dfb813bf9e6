#pragma once

#include <memory>

#include "kernels/backend/fold.hpp"
#include "kernels/particles/particle_store.hpp"
#include "kernels/particles/problem.hpp"
#include "kernels/ranks/exchange_buffer.hpp"

namespace gpusim {

class Dispatcher;

/// Copies of the other ranks' particles that lie within some distance of this rank's slab. A rank
/// gets one copy of each, at its own position. Every call is collective.
class Neighbours {
 public:
  Neighbours(Device& device, const Problem& problem, float distance);
  ~Neighbours();

  /// How many copies a uniform box would bring to the rank that has `part`.
  static std::int64_t expected(const Problem& part, float distance);

  static std::uint64_t bytes_for(std::int64_t copies) {
    return copies * (2 * sizeof(Body) + sizeof(std::uint32_t));
  }

  /// Returns how many copies will come. It holds until the particles move or are reordered.
  std::int64_t plan(const ParticleStore& particles) { return plan(particles, 0); }

  /// Likewise, for a distance that is longer by `margin`.
  std::int64_t plan(const ParticleStore& particles, float margin);

  /// How far any rank's particle lies outside that rank's slab.
  [[nodiscard]] float farthest_stray(const ParticleStore& particles) const;

  /// Write each copy's body, and the remainder of its position.
  void fetch_bodies(const ParticleStore& particles, Body* bodies);
  void fetch_remainders(const ParticleStore& particles, Vec3* remainders);

  /// Writes for each copy what `of_row` has for the particle on its own rank.
  template <class T>
  void fetch(const ParticleStore& particles, const T* of_row, T* copies);

 private:
  template <class T, class Pack>
  void send(Pack pack, T* copies);

  Device* device_;
  Problem problem_;
  float distance_;
  std::unique_ptr<Dispatcher> dispatcher_;
  ExchangeBuffer exchange_buffer_;
  FoldScratch sums_;
  Counts sent_, received_;
};

}  // namespace gpusim
