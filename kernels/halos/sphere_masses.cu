#include <algorithm>
#include <cmath>

#include "kernels/backend/counting_sort.cuh"
#include "kernels/backend/search.hpp"
#include "kernels/backend/sort.hpp"
#include "kernels/halos/sphere_masses.hpp"
#include "kernels/particles/slot_masses.hpp"
#include "kernels/physics/pair_force.hpp"

namespace gpusim {
namespace {

constexpr int kSpheres = SphereMasses::kSpheres;

/// Enough to bring a radius between two neighbouring particles.
constexpr int kHalvings = 18;

struct BodiesByCell {
  AnyView particles;
  SlotMasses masses;
  float subunits;
  MeshGeometry cells;
  Body* bodies;

  [[nodiscard]] GPUSIM_HD Vec3 load(std::int64_t slot) const { return particles.position(slot); }
  [[nodiscard]] GPUSIM_HD std::uint32_t bin(const Vec3& at) const {
    return (cells.cell(at.x) * cells.side + cells.cell(at.y)) * cells.side + cells.cell(at.z);
  }
  GPUSIM_HD void put(std::uint32_t place, std::int64_t slot, const Vec3& at) const {
    bodies[place] = {at, rintf(masses(slot) * subunits)};
  }
};

/// The search for one halo's radii. Each lies between `inner`, which is denser than its threshold,
/// and `outer`.
struct Bisection {
  Vec3 centre;
  float search_radius;  ///< The largest first `outer`.
  int rows;             ///< Of cells, along x and along y. They cover that radius.
  float inner[kSpheres], outer[kSpheres];
  std::uint64_t inner_fixed_mass[kSpheres];

  [[nodiscard]] GPUSIM_HD float trial(int sphere, bool at_outer) const {
    return at_outer ? outer[sphere] : (inner[sphere] + outer[sphere]) / 2;
  }
};

/// The rows of cells along z about all the halos.
struct Rows {
  MeshGeometry cells;
  const std::uint32_t* ends;
  const Bisection* searches;
  const std::uint32_t* starts;  ///< Of each halo's rows.
  std::uint32_t halos;

  /// Calls visit(first, end) for the bodies of a halo's row that may lie within `radius`.
  template <class Visit>
  GPUSIM_HD void within(std::uint32_t halo, std::uint32_t row, float radius, Visit visit) const {
    const Bisection& search = searches[halo];
    const auto cell = [&](int axis, float offset) {
      return static_cast<int>(floorf((search.centre[axis] + offset) * cells.cells_per_length +
                                     copysignf(1e-3F, offset)));
    };
    const auto own = static_cast<int>(row - starts[halo]);
    const int x = cell(0, -search.search_radius) + own / search.rows;
    const int y = cell(1, -search.search_radius) + own % search.rows;
    const auto is_beyond = [&](int axis, int at) {
      // Rows that span the box are each there once, in whichever image.
      return search.rows < cells.side && (at < cell(axis, -radius) || at > cell(axis, radius));
    };
    if (is_beyond(0, x) || is_beyond(1, y)) return;
    const std::uint32_t* line = ends + (cells.wrap(x) * cells.side + cells.wrap(y)) * cells.side;
    const int first = cells.wrap(cell(2, -radius)), more = cell(2, radius) - cell(2, -radius);
    const int last = first + (more < cells.side ? more : cells.side - 1);
    visit(line[first], line[last < cells.side ? last + 1 : cells.side]);
    if (last >= cells.side) visit(line[0], line[last + 1 - cells.side]);
  }
};

/// A row gets threads by its bodies, so that a dense core is not left to a few.
struct CountLanes {
  static constexpr std::uint32_t kBodiesOfLane = 64;

  Rows rows;
  std::uint32_t* lanes;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto row = static_cast<std::uint32_t>(index);
    const std::uint32_t halo = range_of(rows.starts, rows.halos, row);
    std::uint32_t bodies = 0;
    rows.within(halo, row, rows.searches[halo].search_radius,
                [&](std::uint32_t first, std::uint32_t end) { bodies += end - first; });
    lanes[row] = (bodies + kBodiesOfLane - 1) / kBodiesOfLane;
  }
};

struct SumInSpheres {
  Rows rows;
  const Body* bodies;
  const std::uint32_t* lane_starts;  ///< Of each row's threads, and then their count.
  std::uint32_t row_count;
  bool at_outer;
  std::uint64_t* sums;

  GPUSIM_HD void operator()(std::int64_t thread) const {
    const std::uint32_t row = range_of(lane_starts, row_count, static_cast<std::uint32_t>(thread));
    const std::uint32_t lane = static_cast<std::uint32_t>(thread) - lane_starts[row];
    const std::uint32_t lanes = lane_starts[row + 1] - lane_starts[row];
    const std::uint32_t halo = range_of(rows.starts, rows.halos, row);
    const Bisection search = rows.searches[halo];
    const MeshGeometry& cells = rows.cells;
    float squares[kSpheres], largest = 0;
    repeat<kSpheres>([&](int i) {
      squares[i] = search.trial(i, at_outer) * search.trial(i, at_outer);
      largest = greater(largest, search.trial(i, at_outer));
    });
    std::uint64_t inside[kSpheres] = {};
    rows.within(halo, row, largest, [&](std::uint32_t first, std::uint32_t end) {
      for (std::uint32_t i = first + lane; i < end; i += lanes) {
        const Body body = bodies[i];
        const Vec3 d = body.position - search.centre;
        const float square = squared_length(
            {cells.nearest_image(d.x), cells.nearest_image(d.y), cells.nearest_image(d.z)});
        const auto fixed_mass = static_cast<std::uint64_t>(body.mass);
        repeat<kSpheres>([&](int s) { inside[s] += square < squares[s] ? fixed_mass : 0; });
      }
    });
    repeat<kSpheres>([&](int s) {
      if (inside[s] > 0) atomic_add(sums[std::int64_t{kSpheres} * halo + s], inside[s]);
    });
  }
};

GPUSIM_HD bool is_denser(std::uint64_t fixed_mass, double radius, double density) {
  return static_cast<double>(fixed_mass) > 4 * M_PI / 3 * radius * radius * radius * density;
}

struct Halve {
  Bisection* searches;
  const std::uint64_t* sums;
  SphereMasses::ForEach densities;

  GPUSIM_HD void operator()(std::int64_t i) const {
    Bisection& search = searches[i / kSpheres];
    const auto sphere = static_cast<int>(i % kSpheres);
    const float radius = search.trial(sphere, false);
    if (is_denser(sums[i], radius, densities[sphere])) {
      search.inner[sphere] = radius;
      search.inner_fixed_mass[sphere] = sums[i];
    } else {
      search.outer[sphere] = radius;
    }
  }
};

/// Two mean spacings wide, or as much wider as leaves each rank no more cells than an eighth of its
/// particles. Every rank lists the whole box.
int cells_along_side(const Problem& whole) {
  const double spacings = std::cbrt(static_cast<double>(whole.count) / whole.ranks.count);
  return std::clamp(static_cast<int>(spacings / 2), 1, 1024);
}

}  // namespace

SphereMasses::SphereMasses(const ParticleStore& particles, const Problem& whole)
    : device_(&particles.device()),
      ranks_(whole.ranks),
      subunits_(whole.masses.subunits),
      cells_(cells_along_side(whole), whole.mesh.box),
      ends_(*device_, cells_.cells() + 1),
      bodies_(*device_, particles.count()) {
  const AnyView view = particles.view();
  const Scan scan(*device_, cells_.cells());
  counting_sort<Locality::clustered>(
      *device_, scan, particles.count(),
      BodiesByCell{view, {view, whole.masses}, subunits_, cells_, bodies_.data()}, ends_.data(),
      cells_.cells());
  device_->synchronize();
}

std::vector<SphereMasses::ForEach> SphereMasses::find(const std::vector<Centre>& centres,
                                                      const ForEach& densities) const {
  Device& device = *device_;
  const auto halos = static_cast<std::uint32_t>(centres.size());
  const float widest = cells_.box / 2;
  ForEach thresholds = densities;
  for (double& threshold : thresholds) threshold *= subunits_;
  std::vector<Bisection> searches(halos);
  for (std::uint32_t halo = 0; halo < halos; ++halo) {
    searches[halo].centre = centres[halo].position;
    std::ranges::fill(searches[halo].outer, std::min(centres[halo].radius, widest));
  }
  const Buffer<Bisection> on_device(device, halos);
  const Buffer<std::uint32_t> starts(device, halos);
  const Buffer<std::uint64_t> sums(device, std::int64_t{kSpheres} * halos);
  const Rows rows{cells_, ends_.data(), on_device.data(), starts.data(), halos};
  Buffer<std::uint32_t> lane_starts;
  std::uint32_t row_count = 0, threads = 0;
  const auto upload = [&] {
    std::vector<std::uint32_t> firsts(halos);
    std::int64_t all = 0;
    for (std::uint32_t halo = 0; halo < halos; ++halo) {
      Bisection& search = searches[halo];
      search.search_radius = std::ranges::max(search.outer);
      search.rows =
          std::min(static_cast<int>(2 * search.search_radius * cells_.cells_per_length + 2.01F),
                   cells_.side);
      firsts[halo] = static_cast<std::uint32_t>(all);
      all += std::int64_t{search.rows} * search.rows;
    }
    require_sortable(all);
    row_count = static_cast<std::uint32_t>(all);
    device.copy(starts.data(), firsts.data(), starts.bytes());
    device.copy(on_device.data(), searches.data(), on_device.bytes());
    lane_starts = Buffer<std::uint32_t>(device, all + 1);
    device.clear(lane_starts.data(), lane_starts.bytes());
    for_each(device, all, CountLanes{rows, lane_starts.data()});
    const Scan scan(device, all + 1);
    scan(lane_starts.data(), all + 1);
    threads = download(device, lane_starts.data() + all, 1)[0];
  };
  const auto sum = [&](bool at_outer) {
    device.clear(sums.data(), sums.bytes());
    for_each(
        device, threads,
        SumInSpheres{rows, bodies_.data(), lane_starts.data(), row_count, at_outer, sums.data()});
    if (!ranks_.are_several()) return;
    std::vector<std::uint64_t> all = download(device, sums.data(), sums.size());
    ranks_.sum_all(all);
    device.copy(sums.data(), all.data(), sums.bytes());
    device.synchronize();
  };

  // Beside a larger halo, the first guess may still be too dense.
  for (bool has_grown = true; has_grown;) {
    upload();
    sum(true);
    has_grown = false;
    const std::vector<std::uint64_t> inside = download(device, sums.data(), sums.size());
    for (std::size_t i = 0; i < inside.size(); ++i) {
      float& outer = searches[i / kSpheres].outer[i % kSpheres];
      if (outer == widest || !is_denser(inside[i], outer, thresholds[i % kSpheres])) continue;
      outer = std::min(2 * outer, widest);
      has_grown = true;
    }
  }
  for (int halving = 0; halving < kHalvings; ++halving) {
    sum(false);
    for_each(device, sums.size(), Halve{on_device.data(), sums.data(), thresholds});
  }
  std::vector<ForEach> masses;
  masses.reserve(halos);
  for (const Bisection& search : download(device, on_device.data(), halos)) {
    std::ranges::transform(search.inner_fixed_mass, masses.emplace_back().begin(),
                           [&](std::uint64_t all) { return static_cast<double>(all) / subunits_; });
  }
  return masses;
}

}  // namespace gpusim
