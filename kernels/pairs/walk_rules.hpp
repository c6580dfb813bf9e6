#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/backend/atomics.hpp"
#include "kernels/pairs/tree_keys.hpp"
#include "kernels/pairs/tree_walk.hpp"
#include "kernels/particles/slab_cuts.hpp"
#include "kernels/physics/local_expansion.hpp"
#include "kernels/physics/push.hpp"

// What the walks on both devices decide alike. A group of targets first opens the nodes that touch
// its box. The nodes at which that stops, its frontier, show how strong its force is. From there on
// it takes a node whole wherever the error of that is a small part of this force, for any target in
// the box. A node that is also far for the group's size acts on its local expansion, and not on
// each target.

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

/// The least and the largest softening radius of some bodies, in the walk's units.
struct SofteningRadii {
  float least, largest;
};

/// The targets of a group whose softening radii are at most `parting`, or else those above it.
struct GroupPart {
  TargetGroup group;
  float parting;
  bool is_wide;
};

struct WalkSettings {
  TreeView tree;
  Acceleration* accelerations;
  Softening softening;
  MeshGeometry mesh;  ///< Gives the period, if there is one.
  float scale;        ///< Turns lengths into the walk's: 1 over the cutoff, or 1.
  float point_error;  ///< What a node's `error` over distance^4 may be, over the group's force.
  float quadrupole_error;  ///< Likewise, with its quadrupole, for that times the angle it subtends.
  float least_radius;      ///< Of all softenings, in the walk's units.
  float hollow;

  // For the local expansion, of a group of radius s and a node at a distance d.
  float widest_angle = 0;  ///< Of s / d, squared; 0 for no expansion.
  float taylor_error = 0;  ///< Of the node's mass times s^3 / d^5, over the group's force.

  /// TreePM's mass in a cubic cutoff, if the groups are to allow for the mesh's force; else 0.
  float mean_density = 0;

  WalkPlan plan{};
};

/// With `kOneSpline` all pairs have the same spline, and a kernel has no code for other softenings.
template <bool kOneSpline>
struct BasicWalk : WalkSettings {
  [[nodiscard]] GPUSIM_HD bool is_mixed() const { return !kOneSpline && softening.is_mixed(); }
  [[nodiscard]] GPUSIM_HD bool is_plummer() const { return !kOneSpline && softening.is_plummer; }

  /// Those of the group that starts at a place.
  GPUSIM_HD void tally(std::uint32_t place, std::uint64_t multiply_adds) const {
    if (plan.tally.total != nullptr) atomic_add(*plan.tally.total, multiply_adds);
    if (plan.tally.by_bin == nullptr) return;
    atomic_add(plan.tally.by_bin[SlabCuts::bin_of(tree.body_array[place].position.x, mesh)],
               multiply_adds);
  }

  [[nodiscard]] GPUSIM_HD bool has_one_spline() const { return !is_mixed() && !is_plummer(); }

  [[nodiscard]] GPUSIM_HD float body_radius(std::uint32_t place) const {
    return scale * (is_mixed() ? softening.softening_radius(tree.row(place)) : softening.radii[0]);
  }

  /// One target whose softening is wider than its group would deny the others every quadrupole
  /// within that, so such targets walk apart. A part may have none.
  [[nodiscard]] GPUSIM_HD int parts() const { return is_mixed() ? 2 : 1; }
  [[nodiscard]] GPUSIM_HD GroupPart part(const TargetGroup& group, int which) const {
    if (!is_mixed()) return {group, INFINITY, false};
    const Vec3 span =
        tree.body_array[group.end - 1].position - tree.body_array[group.first].position;
    return {group, greater(scale * sqrtf(squared_length(span)), 2 * least_radius), which > 0};
  }

  [[nodiscard]] GPUSIM_HD bool is_target(std::uint32_t place, const GroupPart& part) const {
    return tree.is_target(place) &&
           (!is_mixed() || (body_radius(place) > part.parting) == part.is_wide);
  }

  [[nodiscard]] GPUSIM_HD SofteningRadii node_radii(std::uint32_t index) const {
    if (!is_mixed()) return {scale * softening.radii[0], scale * softening.radii[0]};
    const NodeDetail detail = tree.node_array.detail(index);
    return {scale * softening.radii[detail.least_softened],
            scale * softening.radii[detail.most_softened]};
  }

  /// A node's, in the walk's units.
  template <Range R>
  [[nodiscard]] GPUSIM_HD Quadrupole quadrupole(std::uint32_t index) const {
    const NodeDetail detail = tree.node_array.detail(index);
    if constexpr (R == Range::whole) return detail.quadrupole;
    return {multiply_add(scale * scale, detail.quadrupole.squares, Vec3{}),
            multiply_add(scale * scale, detail.quadrupole.products, Vec3{})};
  }

  /// What a far source adds to its squared distance.
  [[nodiscard]] GPUSIM_HD float far_offset() const {
    return kOneSpline ? Softening{}.squared_offset(0)
                      : softening.squared_offset(scale * softening.radii[0]);
  }

  template <bool kPotential>
  GPUSIM_HD void store(std::uint32_t place, const Acceleration& sum) const {
    if (hollow > 0 && largest_coordinate(tree.body_array[place].position) < hollow) return;
    store_acceleration<kPotential>(
        accelerations[tree.rows[place]],
        {multiply_add(scale * scale, sum.force, Vec3{}), scale * sum.potential});
  }
};

using Walk = BasicWalk<false>;

void walk_on_cpu(const Walk& walk, Range range, Wanted wanted);

/// Calls visit.operator()<Range, whether potentials are wanted, whether positions are extended>().
template <class Visitor>
void with_kind_of_walk(const Walk& walk, Range range, Wanted wanted, Visitor visit) {
  const auto with_wanted = [&]<Range R, bool kPotential>() {
    walk.tree.remainders != nullptr ? visit.template operator()<R, kPotential, true>()
                                    : visit.template operator()<R, kPotential, false>();
  };
  const auto with_range = [&]<Range R>() {
    wanted == Wanted::potentials ? with_wanted.template operator()<R, true>()
                                 : with_wanted.template operator()<R, false>();
  };
  range == Range::cut ? with_range.template operator()<Range::cut>()
                      : with_range.template operator()<Range::whole>();
}

/// A rough sum of a group's force, and of the magnitudes that make it up.
struct RoughForce {
  Vec3 sum;
  float magnitudes;
  float unsplit = 0;  ///< Under TreePM: the magnitudes of the whole force of the same nodes.
};

/// How a source acts on a group: in one of these ways, or in none.
struct Ruling {
  bool opens;  ///< Through its children or its bodies.
  bool is_expanded;
  bool is_quadrupole;
  bool is_point;
  bool is_softened;  ///< By add_softened.
};

/// A group's targets, as its walk sees them. In a periodic box, the walk's positions are the
/// nearest images about the group's centre, in units of the cutoff. Extended positions are
/// always measured from that centre: a float then serves for all but the sources that are near.
/// Nothing here branches on a source, so a warp keeps together and a CPU uses its vectors.
template <Range R, bool kExtended = false, bool kOneSpline = false>
class Group {
 public:
  GPUSIM_HD Group(const BasicWalk<kOneSpline>& walk, const Vec3& low, const Vec3& high,
                  const SofteningRadii& radii)
      : walk_(walk),
        centre_(multiply_add(0.5F, high - low, low)),
        radii_(radii),
        smooth_within_(0.2F * radii.least * radii.least) {
    if constexpr (kExtended && R == Range::cut) {
      const auto on_grid = [](float x) { return rintf(x * 0x1p24F) * 0x1p-24F; };
      centre_ = {on_grid(centre_.x), on_grid(centre_.y), on_grid(centre_.z)};
    }
    if constexpr (R == Range::cut && !kExtended) {
      const float reach = 1.01F / walk.scale;
      const Vec3 beyond = Vec3{walk.mesh.box, walk.mesh.box, walk.mesh.box} - high;
      const Vec3 inside = lesser(low, beyond);
      is_inside_ = lesser(inside.x, lesser(inside.y, inside.z)) > reach;
      shift_ = multiply_add(-walk.scale, centre_, Vec3{});
    }
    const Vec3 from = local(low), to = local(high);
    half_ = greater(from_middle(to), Vec3{} - from_middle(from));
    if constexpr (kExtended) {
      // The box must hold the remainders too.
      const float largest =
          R == Range::cut ? walk.scale : greater(largest_coordinate(low), largest_coordinate(high));
      half_ = multiply_add(0x1p-24F * largest, Vec3{1, 1, 1}, half_);
    }
    size_ = greater(sqrtf(squared_length(half_)), kLeastSofteningRadius);
    const bool has_offsets = walk.is_plummer() && !walk.is_mixed();
    near_gap2_ = kExtended ? 0x1p-18F * size_ * size_ : 0;
    if (walk.is_plummer() && !has_offsets) near_gap2_ = INFINITY;
    softens_ = has_offsets ? 0 : 1;
  }

  [[nodiscard]] GPUSIM_HD Vec3 local(const Vec3& position) const {
    if constexpr (R == Range::whole) return kExtended ? position - centre_ : position;
#ifdef __CUDA_ARCH__  // On a CPU, the branch would keep the loop out of the vectors.
    if (!kExtended && is_inside_) return multiply_add(walk_.scale, position, shift_);
#endif
    const Vec3 d = position - centre_;
    return {walk_.scale * nearest_image(d.x), walk_.scale * nearest_image(d.y),
            walk_.scale * nearest_image(d.z)};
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

  /// Whether a node acts at all, and whether it touches the box. Here and below, a node's centre is
  /// in the walk's positions.
  struct Reach {
    bool acts, touches;
  };

  [[nodiscard]] GPUSIM_HD Reach reach(const TreeNode& node) const {
    const float gap2 = squared_gap(node.centre.position);
    const float radius = walk_.scale * node.radius;
    const bool acts = all(node.centre.mass > 0, is_in_range(gap2, radius));
    return {acts, all(acts, gap2 <= radius * radius)};
  }

  /// What a node of the frontier adds at `target`, blurred over the group. The target's own leaf is
  /// blurred over itself too, or its own mass could pass for a close neighbour's.
  [[nodiscard]] GPUSIM_HD RoughForce rough_force(const TreeNode& node, const Vec3& target) const {
    const Vec3 d = node.centre.position - target;
    const float blur = fmaf(radii_.least, radii_.least, 0.5F * size_ * size_);
    const float radius = walk_.scale * node.radius;
    const float r2 = greater(squared_length(d, blur), radius * radius);
    const float acceleration =
        node.centre.mass *
        greater(point_terms<R>(R == Range::cut ? lesser(r2, 1) : r2).acceleration, 0);
    const float distance = sqrtf(squared_length(d));
    return {multiply_add(acceleration, d, Vec3{}), acceleration * distance,
            R == Range::cut
                ? node.centre.mass * distance * point_terms<Range::whole>(r2).acceleration
                : 0};
  }

  /// Where the forces cancel, a part of their magnitudes stands in, or nothing would be taken.
  GPUSIM_HD void set_force(const RoughForce& force) {
    const float scale = greater(force.magnitudes, 0x1p-120F);
    const float net = scale * sqrtf(squared_length(multiply_add(1 / scale, force.sum, Vec3{})));
    // Beside a halo, nearly all the force is the mesh's. That of a nearly uniform field cancels.
    const float uniform = 4 * static_cast<float>(M_PI) * walk_.mean_density * (1 + size_);
    const float beyond = walk_.mean_density > 0 ? fmaf(-kOverdensity, uniform, force.unsplit) : 0;
    force_ = greater(net, kFloor * greater(force.magnitudes, beyond)) / (walk_.scale * walk_.scale);
    area_ = size_ * size_ / (walk_.scale * walk_.scale);
  }

  template <bool kMayExpand>
  [[nodiscard]] GPUSIM_HD Ruling judge(const TreeNode& node, const SofteningRadii& radii) const {
    const float gap2 = squared_gap(node.centre.position);
    const float radius = walk_.scale * node.radius;
    const float clearance = fmaf(-radius, radius, gap2);
    const float mixed_within = radius + radii.largest;
    // A node of half the cutoff could reach the group by two of its images.
    const bool is_clear = all(clearance > kClosestQuadrupole<R>, R == Range::whole || radius < 0.5F,
                              any(!(greater(radii.least, radii_.least) < radii.largest),
                                  gap2 >= mixed_within * mixed_within));
    const float distance2 = greater(clearance, smooth_within_);
    const float allowed = force_ * distance2 * distance2;
    const float per_distance = inverse_root(greater(clearance, kClosestQuadrupole<R>));
    const bool is_close = is_near(gap2, radii.largest);

    const bool serves_as_point = all(is_clear, node.error <= walk_.point_error * allowed);
    const bool serves = all(is_clear, !is_close,
                            node.error * radius * per_distance <= walk_.quadrupole_error * allowed);
    const bool is_expanded =
        all(kMayExpand, serves,
            size_ * size_ < walk_.widest_angle * squared_length(from_middle(node.centre.position)),
            node.centre.mass * area_ * (size_ * per_distance) <= walk_.taylor_error * allowed);
    const bool is_point = all(serves_as_point, !is_expanded);
    const bool is_quadrupole = all(serves, !is_expanded, !is_point, node.count - 1 >= 2);

    const bool acts = all(node.centre.mass > 0, is_in_range(gap2, radius));
    const bool acts_whole = all(acts, is_in_range(gap2, 0));
    return {.opens = all(acts, !is_expanded, !is_point, !is_quadrupole),
            .is_expanded = all(acts_whole, is_expanded),
            .is_quadrupole = all(acts_whole, is_quadrupole),
            .is_point = all(acts_whole, is_point, !is_close),
            .is_softened = all(acts_whole, is_point, is_close)};
  }

  [[nodiscard]] GPUSIM_HD Ruling judge_body(const Vec3& position, float softening_radius) const {
    const float gap2 = squared_gap(position);
    const bool acts = is_in_range(gap2, 0), is_close = is_near(gap2, softening_radius);
    return {false, false, false, all(acts, !is_close), all(acts, is_close)};
  }

  GPUSIM_HD void expand(LocalExpansion& expansion, const Body& centre,
                        const Quadrupole& quadrupole) const {
    expansion.add<R>(from_middle(centre.position), centre.mass, quadrupole, walk_.far_offset(),
                     size_);
  }

  [[nodiscard]] GPUSIM_HD Acceleration acceleration_of(const LocalExpansion& expansion,
                                                       const Vec3& target) const {
    const float per_unit = R == Range::cut ? 1 : 1 / size_;
    return {expansion.force_at(multiply_add(per_unit, from_middle(target), Vec3{})), 0};
  }

 private:
  static constexpr float kFloor = 0.05F;
  static constexpr float kOverdensity = 3;

  /// Unlike && and ||, these never branch.
  template <class... Flags>
  GPUSIM_HD static bool all(Flags... flags) {
    return (static_cast<unsigned>(flags) & ...) != 0;
  }
  GPUSIM_HD static bool any(bool a, bool b) { return !all(!a, !b); }

  /// Adding 1.5 x 2^23 rounds to a whole number, at a quarter of the cost of rintf on a GPU.
  [[nodiscard]] GPUSIM_HD float nearest_image(float d) const {
    const float boxes = fmaf(d, per_box_, 0x1.8p23F) - 0x1.8p23F;
    return fmaf(-boxes, walk_.mesh.box, d);
  }

  /// It keeps what each operation rounds away, as Dekker's sums and products do.
  [[nodiscard]] GPUSIM_HD Extended<float> local_along(float x, float remainder,
                                                      float centre) const {
    float large = x - centre;
    float small = 0;
    if constexpr (R == Range::cut) {
      const float image = nearest_image(large);
      large = walk_.scale * image;
      small = fmaf(walk_.scale, remainder, fmaf(walk_.scale, image, -large));
    } else {
      const float of_centre = large - x;
      small = remainder + ((x - (large - of_centre)) - (centre + of_centre));
    }
    const float rounded = large + small;
    return {rounded, small - (rounded - large)};
  }

  [[nodiscard]] GPUSIM_HD Vec3 from_middle(const Vec3& at) const {
    return R == Range::whole && !kExtended ? at - centre_ : at;
  }

  /// From the group's box.
  [[nodiscard]] GPUSIM_HD float squared_gap(const Vec3& at) const {
    const Vec3 d = from_middle(at);
    return squared_length(greater(Vec3{fabsf(d.x), fabsf(d.y), fabsf(d.z)} - half_, Vec3{}));
  }

  [[nodiscard]] GPUSIM_HD static bool is_in_range(float gap2, float radius) {
    return R == Range::whole || gap2 < (1 + radius) * (1 + radius);
  }

  /// Whether a source needs add_softened. The group's own bodies always do.
  [[nodiscard]] GPUSIM_HD bool is_near(float gap2, float source_radius) const {
    const float radius = softens_ * greater(radii_.largest, source_radius);
    return gap2 <= greater(radius * radius, near_gap2_);
  }

  const BasicWalk<kOneSpline>& walk_;
  float per_box_ = R == Range::cut ? 1 / walk_.mesh.box : 0;
  Vec3 centre_;
  bool is_inside_ = false;  ///< No source acts across the periodic box's faces.
  Vec3 shift_{};
  Vec3 half_{};           ///< Of the sides of the group's box.
  float size_ = 0;        ///< Half of its diagonal.
  float area_ = 0;        ///< The square of that, in the unit of a node's `error`.
  SofteningRadii radii_;  ///< Of its targets.
  float
      smooth_within_;  ///< Squared. Closer than this, softening keeps a node's error from growing.
  float softens_ = 1;  ///< Or 0, where a point's formula has the softening too.
  float near_gap2_ = 0;  ///< Within it, any source is near.
  float force_ = 0;      ///< In the walk's units, over the square of its scale, which errors lack.
};

}  // namespace gpusim
