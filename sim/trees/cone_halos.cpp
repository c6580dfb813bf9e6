#include "sim/trees/cone_halos.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "io/output/scaling.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/lightcone/cone_geometry.hpp"
#include "sim/trees/forest.hpp"
#include "sim/trees/table_piece.hpp"

// A branch is a path: cubic between its nodes, and straight for half an interval beyond either end.
// It is slower than light, so each copy of it passes from inside the cone to outside only once.
// Two legs that meet judge their common node by the same arithmetic, so exactly one has that
// crossing.

namespace gpusim {
namespace {

using ConeVector = std::array<double, 3>;

double length_of(const ConeVector& v) { return std::sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]); }

struct Epoch {
  double log_a;
  double distance;  ///< Of the cone.
  double drift;     ///< dx / dln a over the peculiar velocity.
};

struct LegEnd {
  Epoch epoch;
  ConeVector position;
  const TreeEntry* values;
  std::int64_t node;
};

struct Leg {
  LegEnd from, to;
  ConeVector boxes{};  ///< By which `to` must be moved to lie nearest to `from`.
};

struct ConeHalo {
  std::array<float, 3> position, velocity;
  double scale_factor, right_ascension, declination, redshift, observed_redshift;
  double mass, group_mass, peak_mass;
  float vmax, peak_vmax;
  std::int32_t is_central, length;
  std::int64_t tree_row;
};

std::vector<HaloColumn> cone_columns(std::span<const ConeHalo> rows) {
  TablePiece<ConeHalo> piece{rows};
  piece.add("Coordinates", &ConeHalo::position, kComovingLength);
  piece.add("Velocities", &ConeHalo::velocity, kPeculiarVelocity);
  piece.add("Ascale", &ConeHalo::scale_factor);
  piece.add("RA", &ConeHalo::right_ascension);
  piece.add("Dec", &ConeHalo::declination);
  piece.add("Redshift", &ConeHalo::redshift);
  piece.add("ObservedRedshift", &ConeHalo::observed_redshift);
  piece.add("SubhaloMass", &ConeHalo::mass, kMassScaling);
  piece.add("Group_M_Crit200", &ConeHalo::group_mass, kMassScaling);
  piece.add("SubhaloPeakMass", &ConeHalo::peak_mass, kMassScaling);
  piece.add("SubhaloVmax", &ConeHalo::vmax, kPeculiarVelocity);
  piece.add("SubhaloPeakVmax", &ConeHalo::peak_vmax, kPeculiarVelocity);
  piece.add("SubhaloLen", &ConeHalo::length);
  piece.add("IsCentral", &ConeHalo::is_central);
  piece.add("TreeRow", &ConeHalo::tree_row);
  return std::move(piece.columns);
}

class ConeWalk {
 public:
  ConeWalk(const Plan& plan, TreeRecord& record)
      : plan_(plan), record_(record), units_(record.units()), geometry_(plan), forest_(record) {
    const std::vector<double>& times = record.times();
    for (std::size_t i = 0; i < times.size(); ++i) {
      between_.push_back(epoch_at(i == 0 ? times[0] : std::sqrt(times[i - 1] * times[i])));
      epochs_.push_back(epoch_at(times[i]));
    }
    between_.push_back(epochs_.back());
  }

  /// visit(leg, shell, boxes) gets each crossing, with the whole boxes by which `from` is moved.
  template <class Visit>
  void for_each_crossing(Visit visit) {
    std::vector<TreeEntry> nodes, before;
    for (int now = 0; now < record_.catalogues(); ++now) {
      nodes.swap(before);
      nodes.clear();
      if (between_[now + 1].distance >= geometry_.depth()) continue;
      record_.read_nodes(now, nodes);
      const std::int64_t first = record_.first_node(now), first_before = first - std::ssize(before);
      for (std::int64_t i = 0; i < std::ssize(nodes); ++i) {
        const LegEnd end = end_at(nodes[i], first + i);
        if (const std::int64_t main = nodes[i].main_progenitor; main == kNoNode) {
          cross({moved(end, between_[now]), end}, visit);
        } else {
          const TreeEntry earlier =
              main >= first_before ? before[main - first_before] : record_.read_node(main);
          const LegEnd start = end_at(earlier, main);
          if (was_unresolved(earlier, nodes[i])) {
            cross({start, moved(start, between_[earlier.catalogue + 1])}, visit);
            cross({moved(end, between_[now]), end}, visit);
          } else {
            cross({start, end}, visit);
          }
        }
        if (!forest_.goes_on(end.node)) cross({end, moved(end, between_[now + 1])}, visit);
      }
    }
  }

  [[nodiscard]] ConeHalo describe(const Leg& leg, const BoxShell& shell,
                                  const ConeVector& boxes) const {
    const auto [share, place] = meet_cone(leg, shell, boxes);
    const TreeEntry &from = *leg.from.values, &to = *leg.to.values;
    const LegEnd& nearer = share < 0.5 ? leg.from : leg.to;
    const auto between = [&, s = share](double first, double last, double unit) {
      return std::lerp(first, last, s) / unit;
    };
    ConeHalo halo{};
    ConeVector seen{};
    double receding = 0;
    for (int row = 0; row < 3; ++row) {
      double velocity = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const double turn = shell.rotation[3 * row + axis];
        seen[row] += turn * place[axis];
        velocity += turn * between(from.velocity[axis], to.velocity[axis], units_.velocity);
      }
      halo.position[row] = static_cast<float>(seen[row]);
      halo.velocity[row] = static_cast<float>(velocity);
      receding += velocity * seen[row];
    }
    const double distance = length_of(seen), degree = M_PI / 180;
    halo.scale_factor = std::exp(between(leg.from.epoch.log_a, leg.to.epoch.log_a, 1));
    halo.right_ascension = std::fmod(std::atan2(seen[1], seen[0]) / degree + 360, 360);
    halo.declination = std::atan2(seen[2], std::hypot(seen[0], seen[1])) / degree;
    halo.redshift = 1 / halo.scale_factor - 1;
    halo.observed_redshift =
        (1 + (distance > 0 ? receding / distance / light_ : 0)) / halo.scale_factor - 1;
    halo.mass = between(from.mass, to.mass, units_.mass);
    halo.group_mass = from.group_mass > 0 && to.group_mass > 0
                          ? between(from.group_mass, to.group_mass, units_.mass)
                          : nearer.values->group_mass / units_.mass;
    halo.peak_mass = between(from.peak_mass, to.peak_mass, units_.mass);
    halo.vmax = static_cast<float>(between(from.vmax, to.vmax, units_.velocity));
    halo.peak_vmax = static_cast<float>(between(from.peak_vmax, to.peak_vmax, units_.velocity));
    halo.is_central = nearer.values->is_central;
    halo.length = nearer.values->length;
    halo.tree_row = forest_.row(nearer.node);
    return halo;
  }

 private:
  /// Whether the link bridges times at which a small subhalo may only have lacked the members to
  /// count. No catalogue has such subhalos, so the cone has none.
  [[nodiscard]] bool was_unresolved(const TreeEntry& from, const TreeEntry& to) const {
    return to.catalogue > from.catalogue + 1 &&
           std::min(from.length, to.length) < 2 * plan_.config.output.min_members;
  }

  /// The share of a leg that is done when the cone is at that distance, by Hermite's cubic.
  [[nodiscard]] double share_at(const Leg& leg, double distance) const {
    const Epoch &from = leg.from.epoch, &to = leg.to.epoch;
    const double depth = from.distance - to.distance;
    const double t = std::clamp((from.distance - distance) / depth, 0.0, 1.0);
    const double mean_drift = depth / (light_ * units_.velocity * (to.log_a - from.log_a));
    return t + t * (1 - t) *
                   ((1 - t) * (mean_drift / from.drift - 1) - t * (mean_drift / to.drift - 1));
  }

  [[nodiscard]] Epoch epoch_at(double a) const {
    const Universe& universe = plan_.universe;
    return {std::log(a), distance_to(plan_, a),
            1 / (a * universe.hubble_constant * units_.velocity *
                 Background(universe.cosmology.value()).expansion_rate(a))};
  }

  [[nodiscard]] LegEnd end_at(const TreeEntry& values, std::int64_t node) const {
    const auto [x, y, z] = values.position;
    return {epochs_[values.catalogue],
            {x / units_.length, y / units_.length, z / units_.length},
            &values,
            node};
  }

  static LegEnd moved(LegEnd end, const Epoch& to) {
    const double drift = (to.log_a - end.epoch.log_a) * std::midpoint(to.drift, end.epoch.drift);
    for (int axis = 0; axis < 3; ++axis) end.position[axis] += drift * end.values->velocity[axis];
    end.epoch = to;
    return end;
  }

  [[nodiscard]] ConeVector from_observer(const LegEnd& end, const BoxShell& shell,
                                         const ConeVector& boxes) const {
    const auto along = [&](int axis) {
      return end.position[axis] - shell.observer[axis] + boxes[axis] * plan_.universe.box_size;
    };
    return {along(0), along(1), along(2)};
  }

  /// Negative for a place that the cone has yet to pass.
  [[nodiscard]] double beyond_cone(const LegEnd& end, const BoxShell& shell,
                                   const ConeVector& boxes) const {
    return length_of(from_observer(end, shell, boxes)) - end.epoch.distance;
  }

  static ConeVector later_boxes(const Leg& leg, const ConeVector& boxes) {
    return {boxes[0] + leg.boxes[0], boxes[1] + leg.boxes[1], boxes[2] + leg.boxes[2]};
  }

  /// The share of the leg that is done by then, and the place from the observer.
  [[nodiscard]] std::pair<double, ConeVector> meet_cone(const Leg& leg, const BoxShell& shell,
                                                        const ConeVector& boxes) const {
    const ConeVector from = from_observer(leg.from, shell, boxes);
    const ConeVector to = from_observer(leg.to, shell, later_boxes(leg, boxes));
    const double span = leg.to.epoch.log_a - leg.from.epoch.log_a;
    ConeVector place = from;
    // Each round gains the ratio of the halo's speed to that of light.
    for (int round = 0; round < 2; ++round) {
      const double share = share_at(leg, length_of(place));
      for (int axis = 0; axis < 3; ++axis) {
        const auto bend = [&](const LegEnd& end) {
          return span * end.epoch.drift * end.values->velocity[axis] - (to[axis] - from[axis]);
        };
        place[axis] = std::lerp(from[axis], to[axis], share) +
                      share * (1 - share) * ((1 - share) * bend(leg.from) - share * bend(leg.to));
      }
    }
    return {share_at(leg, length_of(place)), place};
  }

  template <class Visit>
  void cross(Leg leg, Visit& visit) const {
    const double box = plan_.universe.box_size;
    // More than it can stray from `from`.
    double margin = 1e-6 * box;
    for (int axis = 0; axis < 3; ++axis) {
      const double move = leg.to.position[axis] - leg.from.position[axis];
      leg.boxes[axis] = -std::round(move / box);
      margin += 2 * std::abs(move + box * leg.boxes[axis]);
      for (const LegEnd& end : {leg.from, leg.to})
        margin += (leg.to.epoch.log_a - leg.from.epoch.log_a) * end.epoch.drift *
                  std::abs(end.values->velocity[axis]) / 4;
    }
    for (const BoxShell& shell : geometry_.shells()) {
      const double near = std::max(leg.to.epoch.distance, shell.inner_edge) - margin;
      const double far = std::min(leg.from.epoch.distance, shell.outer_edge) + margin;
      const ConeVector start = from_observer(leg.from, shell, {});
      for_each_copy(start, std::max(near, 0.0), far, [&](const ConeVector& boxes, double distance) {
        if (beyond_cone(leg.from, shell, boxes) >= 0 ||
            beyond_cone(leg.to, shell, later_boxes(leg, boxes)) < 0)
          return;
        if (distance < shell.inner_edge + margin || distance > shell.outer_edge - margin)
          distance = length_of(meet_cone(leg, shell, boxes).second);
        if (distance >= shell.inner_edge && distance < shell.outer_edge) visit(leg, shell, boxes);
      });
    }
  }

  /// Those of a place that lie between two distances from the observer.
  template <class Visit>
  void for_each_copy(const ConeVector& place, double near, double far, Visit visit) const {
    if (near >= far) return;
    const double box = plan_.universe.box_size;
    const auto along = [&](int axis, double square, const auto& next) {
      const double reach = std::sqrt(std::max(far * far - square, 0.0));
      const auto last = static_cast<int>(std::floor((reach - place[axis]) / box));
      for (auto n = static_cast<int>(std::ceil((-reach - place[axis]) / box)); n <= last; ++n) {
        const double x = place[axis] + n * box;
        next(n, square + x * x);
      }
    };
    along(0, 0, [&](double i, double of_x) {
      along(1, of_x, [&](double j, double of_xy) {
        along(2, of_xy, [&](double k, double square) {
          if (square >= near * near) visit(ConeVector{i, j, k}, std::sqrt(square));
        });
      });
    });
  }

  const Plan& plan_;
  TreeRecord& record_;
  const TreeUnits& units_;
  double light_ = hubble_distance(plan_) * plan_.universe.hubble_constant;
  ConeGeometry geometry_;
  Forest forest_;
  std::vector<Epoch> epochs_;   ///< Of the catalogues.
  std::vector<Epoch> between_;  ///< Halfway to the one before each, and then the last one's.
};

}  // namespace

HaloTable cone_halos(const Plan& plan, TreeRecord& record) {
  const auto walk = std::make_shared<ConeWalk>(plan, record);
  HaloTable table;
  walk->for_each_crossing([&](const Leg&, const BoxShell&, const ConeVector&) { ++table.rows; });
  table.read = [walk](const HaloTable::Visit& visit) {
    std::vector<ConeHalo> rows;
    walk->for_each_crossing([&](const Leg& leg, const BoxShell& shell, const ConeVector& boxes) {
      rows.push_back(walk->describe(leg, shell, boxes));
      if (rows.size() == kRowsOfPiece) visit(cone_columns(std::exchange(rows, {})));
    });
    visit(cone_columns(rows));
  };
  return table;
}

}  // namespace gpusim
