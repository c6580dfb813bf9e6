#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/backend/atomics.hpp"
#include "kernels/pairs/tree_keys.hpp"
#include "kernels/pairs/tree_walk.hpp"
#include "kernels/particles/slab_cuts.hpp"
#include "kernels/physics/local_expansion.hpp"
#include "kernels/physics/push.hpp"

// What the walks on both devices decide alike. A group of targets first makes a rough walk, to
// learn how strong its force is. Its real walk then takes a node whole wherever the error of that
// is a small part of this force, for any target in the group's box. A node that is
// also far for the group's size acts on its local expansion, and not on each target.

namespace gpusim {

/// More than a tree can be deep: a level for each bit of a key and of a place.
inline constexpr int kDeepestTree = 96;

/// The name of a source that is a node. A body's is its place.
inline constexpr std::uint32_t kNoBody = ~std::uint32_t{0};

/// The arithmetic instructions, each as dear as a multiply-add, that the walk's formulas take.
template <Range R>
struct WalkCost {
  static constexpr int kSplit = R == Range::cut ? 5 : 0;

  // For each pair of a source and a target.
  static constexpr int kPoint = 13 + kSplit;
  static constexpr int kSoftened = 25 + kSplit;
  static constexpr int kQuadrupole = 38 + 2 * kSplit;

  // For each node that a group visits.
  static constexpr int kJudge = 40;
  static constexpr int kExpand = 100;
};

struct Walk {
  TreeView tree;
  Acceleration* accelerations;
  Softening softening;
  MeshGeometry mesh;  ///< Gives the period, if there is one.
  float scale;        ///< Turns lengths into the walk's: 1 over the cutoff, or 1.
  float point_error;  ///< What a node's `error` over distance^4 may be, over the group's force.
  float quadrupole_error;  ///< Likewise, with its quadrupole, for that times the angle it subtends.
  float smooth_within;  ///< Squared. Closer than this, softening keeps a node's error from growing.
  float hollow;

  // For the local expansion, of a group of radius s and a node at a distance d.
  float widest_angle = 0;  ///< Of s / d, squared; 0 for no expansion.
  float taylor_error = 0;  ///< Of the node's mass times s^3 / d^5, over the group's force.

  /// TreePM's mass in a cubic cutoff, if the groups are to allow for the mesh's force; else 0.
  float mean_density = 0;

  WalkPlan plan{};

  /// Those of the group that starts at a place.
  GPUSIM_HD void tally(std::uint32_t place, std::uint64_t multiply_adds) const {
    if (plan.tally.total != nullptr) atomic_add(*plan.tally.total, multiply_adds);
    if (plan.tally.by_bin == nullptr) return;
    atomic_add(plan.tally.by_bin[SlabCuts::bin_of(tree.body_array[place].position.x, mesh)],
               multiply_adds);
  }

  [[nodiscard]] GPUSIM_HD float body_radius(std::uint32_t place) const {
    return scale * softening.softening_radius(softening.is_mixed() ? tree.row(place) : 0);
  }

  /// What a far source adds to its squared distance.
  [[nodiscard]] GPUSIM_HD float far_offset() const {
    return softening.squared_offset(scale * softening.radii[0]);
  }

  template <bool kPotential>
  GPUSIM_HD void store(std::uint32_t place, const Acceleration& sum) const {
    if (!tree.is_target(place)) return;
    if (hollow > 0 && largest_coordinate(tree.body_array[place].position) < hollow) return;
    store_acceleration<kPotential>(
        accelerations[tree.rows[place]],
        {multiply_add(scale * scale, sum.force, Vec3{}), scale * sum.potential});
  }
};

void walk_on_cpu(const Walk& walk, Range range, Wanted wanted);

/// Calls visit.operator()<Range, whether potentials are wanted>().
template <class Visitor>
void with_range_and_wanted(Range range, Wanted wanted, Visitor visit) {
  const auto with_range = [&]<Range R>() {
    wanted == Wanted::potentials ? visit.template operator()<R, true>()
                                 : visit.template operator()<R, false>();
  };
  range == Range::cut ? with_range.template operator()<Range::cut>()
                      : with_range.template operator()<Range::whole>();
}

/// Calls visit.operator()<Range, whether potentials are wanted, whether positions are extended>().
template <class Visitor>
void with_kind_of_walk(const Walk& walk, Range range, Wanted wanted, Visitor visit) {
  with_range_and_wanted(range, wanted, [&]<Range R, bool kPotential>() {
    walk.tree.remainders != nullptr ? visit.template operator()<R, kPotential, true>()
                                    : visit.template operator()<R, kPotential, false>();
  });
}

/// A rough sum of a group's force, and of the magnitudes that make it up.
struct RoughForce {
  Vec3 sum;
  float magnitudes;
  float unsplit = 0;  ///< Under TreePM: the magnitudes of the whole force of the same nodes.
};

/// How a source acts on a group.
enum class WalkVerdict {
  none,
  softened,  ///< By add_softened.
  point,
  quadrupole,
  open,  ///< Through its children or its bodies.
  expanded
};

struct Ruling {
  WalkVerdict verdict;
  float softening_radius = 0;  ///< The source's, if it is softened.
};

/// A group's targets, as its walk sees them. In a periodic box, the walk's positions are the
/// nearest images about the group's centre, in units of the cutoff. Extended positions are
/// always measured from that centre: a float then serves for all but the sources that are near.
template <Range R, bool kExtended = false>
class Group {
 public:
  /// `softening_radius` is the largest of its targets'.
  GPUSIM_HD Group(const Walk& walk, const Vec3& low, const Vec3& high, float softening_radius)
      : walk_(walk),
        centre_(multiply_add(0.5F, high - low, low)),
        softening_radius_(softening_radius) {
    if constexpr (kExtended && R == Range::cut) {
      const auto on_grid = [](float x) { return rintf(x * 0x1p24F) * 0x1p-24F; };
      centre_ = {on_grid(centre_.x), on_grid(centre_.y), on_grid(centre_.z)};
    }
    low_ = local(low);
    high_ = local(high);
    if constexpr (kExtended) {
      // The box must hold the remainders too.
      const float largest =
          R == Range::cut ? walk.scale : greater(largest_coordinate(low), largest_coordinate(high));
      const Vec3 ulp = multiply_add(0x1p-24F * largest, Vec3{1, 1, 1}, Vec3{});
      low_ = low_ - ulp;
      high_ = multiply_add(1, ulp, high_);
      near_gap2_ = 0x1p-20F * squared_length(high_ - low_);
    }
    middle_ = multiply_add(0.5F, high_ - low_, low_);
    size_ = greater(0.5F * sqrtf(squared_length(high_ - low_)), kLeastSofteningRadius);
  }

  /// `centre` is the node's, in the walk's positions.
  GPUSIM_HD void expand(LocalExpansion& expansion, const Body& centre,
                        const Quadrupole& quadrupole) const {
    expansion.add<R>(centre.position - middle_, centre.mass, quadrupole, walk_.far_offset(), size_);
  }

  [[nodiscard]] GPUSIM_HD Acceleration acceleration_of(const LocalExpansion& expansion,
                                                       const Vec3& target) const {
    const float per_unit = R == Range::cut ? 1 : 1 / size_;
    return {expansion.force_at(multiply_add(per_unit, target - middle_, Vec3{})), 0};
  }

  [[nodiscard]] GPUSIM_HD Vec3 local(const Vec3& position) const {
    if constexpr (R == Range::whole) return kExtended ? position - centre_ : position;
    const Vec3 d = position - centre_;
    const MeshGeometry& mesh = walk_.mesh;
    return {walk_.scale * mesh.nearest_image(d.x), walk_.scale * mesh.nearest_image(d.y),
            walk_.scale * mesh.nearest_image(d.z)};
  }

  /// Of the entry `index` of some remainders, which are read only if the positions are extended.
  [[nodiscard]] GPUSIM_HD Extended<Vec3> local(const Vec3& position, const Vec3* remainders,
                                               std::uint32_t index) const {
    if constexpr (!kExtended) return {local(position), {}};
    const Vec3 remainder = remainders[index];
    const Extended<float> x = local_along(position.x, remainder.x, centre_.x),
                          y = local_along(position.y, remainder.y, centre_.y),
                          z = local_along(position.z, remainder.z, centre_.z);
    return {{x.rounded, y.rounded, z.rounded}, {x.remainder, y.remainder, z.remainder}};
  }

  /// From the group's box.
  [[nodiscard]] GPUSIM_HD float squared_gap(const Vec3& at) const {
    const Vec3 below = low_ - at;
    const Vec3 above = at - high_;
    return squared_length({greater(greater(below.x, above.x), 0),
                           greater(greater(below.y, above.y), 0),
                           greater(greater(below.z, above.z), 0)});
  }

  /// Adds a node to the rough force at `target`, blurred over the group, or asks for its children.
  [[nodiscard]] GPUSIM_HD bool add_roughly(const TreeNode& node, const Vec3& target,
                                           RoughForce& force) const {
    const Vec3 d = local(node.centre.position) - target;
    const float radius = walk_.scale * node.radius;
    const float blur = 0.125F * squared_length(high_ - low_);
    const float r2 = squared_length(d, fmaf(softening_radius_, softening_radius_, blur));
    const bool counts_mesh = R == Range::cut && walk_.mean_density > 0;
    const float distance2 = counts_mesh ? squared_gap(local(node.centre.position)) : r2;
    if (node.centre.mass == 0 || is_out_of_range(distance2, radius)) return true;
    if (node.count == 0 && r2 * node.centre.mass < 2 * walk_.scale * walk_.scale * node.error)
      return false;
    const float blurred = R == Range::cut ? lesser(r2, 1) : r2;
    const float acceleration = node.centre.mass * greater(point_terms<R>(blurred).acceleration, 0);
    force.sum = multiply_add(acceleration, d, force.sum);
    force.magnitudes = fmaf(acceleration, sqrtf(squared_length(d)), force.magnitudes);
    if (counts_mesh) force.unsplit = fmaf(node.centre.mass, 1 / r2, force.unsplit);
    return true;
  }

  /// Where the forces cancel, a part of their magnitudes stands in, or nothing would be taken.
  GPUSIM_HD void set_force(const RoughForce& force) {
    const float scale = greater(force.magnitudes, 0x1p-120F);
    const float net = scale * sqrtf(squared_length(multiply_add(1 / scale, force.sum, Vec3{})));
    // Beside a halo, nearly all the force is the mesh's. That of a nearly uniform field cancels.
    const float uniform = 4 * static_cast<float>(M_PI) * walk_.mean_density * (1 + size_);
    const float magnitudes = greater(force.magnitudes, fmaf(-kOverdensity, uniform, force.unsplit));
    force_ = greater(net, kFloor * magnitudes) / (walk_.scale * walk_.scale);
  }

  /// `centre` is the node's, in the walk's positions.
  [[nodiscard]] GPUSIM_HD Ruling judge(std::uint32_t index, const TreeNode& node,
                                       const Vec3& centre) const {
    const float gap2 = squared_gap(centre);
    const float radius = walk_.scale * node.radius;
    if (node.centre.mass == 0 || is_out_of_range(gap2, radius)) return {WalkVerdict::none};
    const float clearance = fmaf(-radius, radius, gap2);
    // A node of half the cutoff could reach the group by two of its images.
    if (!(clearance > kClosestQuadrupole<R>) || (R == Range::cut && radius >= 0.5F))
      return {WalkVerdict::open};

    const Softening& softening = walk_.softening;
    float softening_radius = walk_.scale * softening.radii[0];
    if (softening.is_mixed()) {
      const NodeDetail detail = walk_.tree.node_array.detail(index);
      softening_radius = walk_.scale * detail.largest_radius;
      if (detail.least_radius < detail.largest_radius &&
          gap2 < (radius + softening_radius) * (radius + softening_radius))
        return {WalkVerdict::open};
    }
    const float distance2 = greater(clearance, walk_.smooth_within);
    const float allowed = force_ * distance2 * distance2;
    const bool is_softened = is_near(gap2, softening_radius);
    if (!is_softened && size_ * size_ < walk_.widest_angle * squared_length(centre - middle_)) {
      const float per_distance = inverse_root(clearance);
      const float angle = size_ * per_distance;
      const float area = size_ * size_ / (walk_.scale * walk_.scale);  // In the unit of `error`.
      if (node.centre.mass * area * angle <= walk_.taylor_error * allowed) {
        if (node.error * radius * per_distance <= walk_.quadrupole_error * allowed)
          return {WalkVerdict::expanded};
        // Expanding its children costs less than taking it to each target.
        if (node.count == 0) return {WalkVerdict::open};
      }
    }
    const bool may_use_quadrupole = !is_softened && (node.count == 0 || node.count > 2);
    const bool is_point = node.error <= walk_.point_error * allowed;
    if (!is_point && !(may_use_quadrupole && node.error * radius * inverse_root(clearance) <=
                                                 walk_.quadrupole_error * allowed)) {
      return {WalkVerdict::open};
    }
    if (is_out_of_range(gap2, 0)) return {WalkVerdict::none};
    return {is_softened ? WalkVerdict::softened
            : is_point  ? WalkVerdict::point
                        : WalkVerdict::quadrupole,
            softening_radius};
  }

  /// A node's, in the walk's units.
  [[nodiscard]] GPUSIM_HD Quadrupole quadrupole(std::uint32_t index) const {
    const NodeDetail detail = walk_.tree.node_array.detail(index);
    if constexpr (R == Range::whole) return detail.quadrupole;
    const float area = walk_.scale * walk_.scale;
    return {multiply_add(area, detail.quadrupole.squares, Vec3{}),
            multiply_add(area, detail.quadrupole.products, Vec3{})};
  }

  [[nodiscard]] GPUSIM_HD Ruling judge_body(std::uint32_t place, const Vec3& position) const {
    const float gap2 = squared_gap(position);
    const float softening_radius = walk_.body_radius(place);
    return {is_out_of_range(gap2, 0)          ? WalkVerdict::none
            : is_near(gap2, softening_radius) ? WalkVerdict::softened
                                              : WalkVerdict::point,
            softening_radius};
  }

 private:
  static constexpr float kFloor = 0.05F;
  static constexpr float kOverdensity = 3;

  /// It keeps what each operation rounds away, as Dekker's sums and products do.
  [[nodiscard]] GPUSIM_HD Extended<float> local_along(float x, float remainder,
                                                      float centre) const {
    float large = x - centre;
    float small = 0;
    if constexpr (R == Range::cut) {
      const float image = large - rintf(large);
      large = walk_.scale * image;
      small = fmaf(walk_.scale, remainder, fmaf(walk_.scale, image, -large));
    } else {
      const float of_centre = large - x;
      small = remainder + ((x - (large - of_centre)) - (centre + of_centre));
    }
    const float rounded = large + small;
    return {rounded, small - (rounded - large)};
  }

  [[nodiscard]] GPUSIM_HD static bool is_out_of_range(float distance2, float radius) {
    return R == Range::cut && distance2 >= (1 + radius) * (1 + radius);
  }

  /// Whether a source needs add_softened. The group's own bodies always do.
  [[nodiscard]] GPUSIM_HD bool is_near(float gap2, float source_radius) const {
    const Softening& softening = walk_.softening;
    if (kExtended && gap2 <= near_gap2_) return true;
    if (softening.is_plummer) return softening.is_mixed() || gap2 == 0;
    const float softening_radius = greater(softening_radius_, source_radius);
    return gap2 <= softening_radius * softening_radius;
  }

  const Walk& walk_;
  Vec3 centre_;
  Vec3 low_;
  Vec3 high_;
  Vec3 middle_{};
  float size_ = 0;  ///< Half of the box's diagonal.
  float softening_radius_;
  float near_gap2_ = 0;  ///< Within it, a separation needs the remainders.
  float force_ = 0;      ///< In the walk's units, over the square of its scale, which errors lack.
};

GPUSIM_HD Vec3 lesser(const Vec3& a, const Vec3& b) {
  return {lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)};
}

GPUSIM_HD Vec3 greater(const Vec3& a, const Vec3& b) {
  return {greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)};
}

}  // namespace gpusim
