#pragma once

#include <cstdint>
#include <vector>

#include "kernels/backend/scan.hpp"
#include "kernels/backend/scratch.hpp"
#include "kernels/backend/sort.hpp"
#include "kernels/particles/workspace.hpp"

namespace gpusim {

/// What one drift sweeps of one BoxShell of the past lightcone. Lengths are internal, and from the
/// observer.
struct ConeSweep {
  /// A polynomial in the distance, which is mapped to +-1 about `middle`.
  struct Curve {
    static constexpr int kTerms = 7;
    float terms[kTerms]{};
  };

  Vec3 observer{};
  Triple<Vec3> axes{};  ///< The box's, as they lie in the cone.
  float outer = 0;      ///< The cone's radius at the drift's start,
  float inner = 0;      ///< and at its end; negative once that is past the observer's time.
  float depth = 0;      ///< Of the whole cone.
  float near_edge = 0, far_edge = 0;  ///< Only crossings past the one and up to the other count.
  float margin = 0;                   ///< More than any particle moves.
  float rounding = 0;                 ///< More than a distance's error.

  float middle = 0, per_half_width = 1;
  Curve share{};         ///< Of the drift that is done when the cone has that radius.
  Curve scale_factor{};  ///< Then.
  Curve speed{};         ///< The peculiar velocity then, for each unit of the whole displacement.

  float length_unit = 1;  ///< In the run's units.
};

/// A particle on the cone, in the run's units but for its mass.
struct ConeRow {
  Vec3 position, velocity;
  float scale_factor;
  float fixed_mass;
  std::uint64_t id;  ///< From the device, its global index.
};

/// HEALPix maps of the fixed-point mass in some shells. Shell s lies in map s % `held`.
struct ConeMaps {
  std::uint64_t* pixels = nullptr;
  int nside = 1;
  int held = 1;
  float shells_per_length = 0;
  int halvings = 0;  ///< The shells are equally deep, but the innermost is halved so many times.
  int nearest = 0, farthest = 0;  ///< That the sweep reaches: rounding puts no crossing in another.
  int first = 0, last = 0;        ///< That this pass fills.
  int first_map = 0;              ///< first % held, which spares each crossing a division.

  [[nodiscard]] GPUSIM_HD int shell_at(float distance) const {
    float depths = distance * shells_per_length;
    int shell = halvings + static_cast<int>(depths);
    for (; shell > 0 && depths < 0.5F; depths *= 2) --shell;
    return shell;
  }

  [[nodiscard]] GPUSIM_HD int within_sweep(int shell) const {
    return shell < nearest ? nearest : shell > farthest ? farthest : shell;
  }
  [[nodiscard]] GPUSIM_HD bool fills(int shell) const { return (shell >= first) & (shell <= last); }

  /// In `pixels`, for a shell that this pass fills.
  [[nodiscard]] GPUSIM_HD std::uint32_t index(int shell, std::uint32_t pixel) const {
    const int map = first_map + shell - first;
    return (map < held ? map : map - held) * 12U * nside * nside + pixel;
  }
};

/// Finds where the particles of a periodic box, and of its copies, cross the cone. Both ends of a
/// drift are judged as the drifts on either side judge them, so no crossing is lost or repeated.
class ConeCrossings {
 public:
  struct Finder;

  /// For rows it needs `scratch` of scratch_bytes(), which others may use between drifts.
  ConeCrossings(Device& device, std::int64_t capacity, bool with_rows, Scratch scratch);

  static std::uint64_t scratch_bytes(std::int64_t capacity) {
    return Scratch::bytes_for<Arrays>(capacity);
  }

  /// For the calls below. `copies` count whole boxes along each axis, and hold every crossing.
  void begin(const Workspace& work, const KickDrift& update, const ConeSweep& sweep,
             const std::vector<Vec3>& copies);

  void add_to(const ConeMaps& maps) const;

  /// Call the first once, and the second until the third holds. Rows come by global index, then by
  /// copy.
  void list_rows();
  std::vector<ConeRow> next_rows();
  [[nodiscard]] bool has_no_more_rows() const { return listed_done_ == listed_; }

 private:
  struct alignas(16) BoxCopy {
    Vec3 corner;  ///< From the observer.
    Vec3 boxes;
  };

  struct Arrays {
    SortArrays crossers;
    std::uint32_t* counts;
    ConeRow* rows;

    Arrays(Scratch& scratch, std::int64_t capacity);
  };
  [[nodiscard]] Finder finder() const;

  Device* device_;
  Arrays arrays_;
  ArraySort sort_;
  Scan scan_;
  Buffer<BoxCopy> copies_;
  const Workspace* work_ = nullptr;
  KickDrift update_;
  ConeSweep sweep_;
  std::int64_t copy_count_ = 0, listed_ = 0, listed_done_ = 0;
};

}  // namespace gpusim
