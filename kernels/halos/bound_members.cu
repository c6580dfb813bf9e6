#include <algorithm>

#include "kernels/halos/halo_members.cuh"

// The members of each subhalo are listed by their energy. Sums run along that list in pieces of a
// fixed length, so they do not depend on the batch, and no thread has a whole cluster to add up.

namespace gpusim {
namespace {

constexpr std::uint32_t kMembersOfPiece = 64;

/// Each round leaves about 0.4 of the shape's error.
constexpr int kShapeRounds = 12;

struct BoundLists {
  const std::uint32_t* members;  ///< Their places in the batch, subhalo after subhalo.
  const std::uint32_t* starts;   ///< Of each subhalo, and then their count.
  const std::uint32_t* first_pieces;
  std::uint32_t count;  ///< Of the subhalos.
  const SubhaloMoments* subhalos;
  const Body* bodies;
  const Row* rows;
  GlobalIndices global_indices;
  MemberMoments* moments;

  [[nodiscard]] GPUSIM_HD std::uint64_t global_index(std::int64_t place) const {
    return global_indices[rows[members[place]]];
  }
};

template <int Size>
struct MemberSums {
  double of[Size];
};

struct MotionTerm {
  enum { kMass, kOffset, kVelocity = 4, kTurn = 7, kSquare = 10, kSize };

  const float* velocities;
  float hubble;

  GPUSIM_HD void add(const BoundLists& lists, std::uint32_t subhalo, std::uint32_t member,
                     double* sums) const {
    const Body body = lists.bodies[member];
    const float* v = velocities + std::int64_t{3} * member;
    const Vec3 d = body.position - lists.subhalos[subhalo].position;
    const Vec3 u =
        multiply_add(hubble, d, Vec3{v[0], v[1], v[2]} - lists.subhalos[subhalo].velocity);
    const double mass = body.mass;
    sums[kMass] += mass;
    sums[kSquare] += mass * squared_length(u);
    repeat<3>([&](int axis) {
      const int next = (axis + 1) % 3, last = (axis + 2) % 3;
      sums[kOffset + axis] += mass * d[axis];
      sums[kVelocity + axis] += mass * u[axis];
      sums[kTurn + axis] += mass * (d[next] * u[last] - d[last] * u[next]);
    });
  }

  static GPUSIM_HD void finish(const BoundLists& lists, std::uint32_t subhalo, const double* sums) {
    const auto mean = [&](int i) { return static_cast<float>(sums[i] / sums[kMass]); };
    const Vec3 d{mean(kOffset), mean(kOffset + 1), mean(kOffset + 2)};
    const Vec3 u{mean(kVelocity), mean(kVelocity + 1), mean(kVelocity + 2)};
    const std::uint32_t start = lists.starts[subhalo], length = lists.starts[subhalo + 1] - start;
    MemberMoments& moments = lists.moments[subhalo];
    moments = {d,
               {mean(kTurn) - (d.y * u.z - d.z * u.y), mean(kTurn + 1) - (d.z * u.x - d.x * u.z),
                mean(kTurn + 2) - (d.x * u.y - d.y * u.x)},
               greater(mean(kSquare) - squared_length(u), 0),
               {1, 1, 1, 0, 0, 0},
               {},
               start};
    for (std::uint32_t rank = 0; rank < kCoreSize; ++rank)
      moments.core[rank] = lists.global_index(start + rank % length);
  }
};

/// The reduced inertia tensor, in which each member is weighted by its ellipsoidal radius under the
/// last round's shape, to the power of -2.
struct ShapeTerm {
  enum { kSize = 6 };

  static GPUSIM_HD void add(const BoundLists& lists, std::uint32_t subhalo, std::uint32_t member,
                            double* sums) {
    const Body body = lists.bodies[member];
    const Vec3 d = body.position - lists.subhalos[subhalo].position;
    const float* shape = lists.moments[subhalo].shape;
    double square = 0;  // With the adjugate for the inverse.
    repeat<3>([&](int i) {
      const int j = (i + 1) % 3, k = (i + 2) % 3;
      square += (double{shape[j]} * shape[k] - double{shape[3 + j]} * shape[3 + j]) * d[i] * d[i];
      square +=
          2 * (double{shape[3 + j]} * shape[3 + k] - double{shape[3 + i]} * shape[k]) * d[i] * d[j];
    });
    if (!(square > 0)) return;
    const double weight = body.mass / square;
    repeat<3>([&](int i) {
      sums[i] += weight * d[i] * d[i];
      sums[3 + i] += weight * d[i] * d[(i + 1) % 3];
    });
  }

  static GPUSIM_HD void finish(const BoundLists& lists, std::uint32_t subhalo, const double* sums) {
    const double trace = sums[0] + sums[1] + sums[2];
    if (!(trace > 0)) return;
    repeat<kSize>(
        [&](int i) { lists.moments[subhalo].shape[i] = static_cast<float>(3 * sums[i] / trace); });
  }
};

template <class Term>
struct SumPiece {
  BoundLists lists;
  Term term;
  MemberSums<Term::kSize>* pieces;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto piece = static_cast<std::uint32_t>(index);
    const std::uint32_t subhalo = range_of(lists.first_pieces, lists.count, piece);
    const std::uint32_t first =
        lists.starts[subhalo] + (piece - lists.first_pieces[subhalo]) * kMembersOfPiece;
    MemberSums<Term::kSize> sums{};
    for (std::uint32_t at = first; at < first + kMembersOfPiece && at < lists.starts[subhalo + 1];
         ++at)
      term.add(lists, subhalo, lists.members[at], sums.of);
    pieces[piece] = sums;
  }
};

template <class Term>
struct JoinPieces {
  BoundLists lists;
  const MemberSums<Term::kSize>* pieces;

  GPUSIM_HD void operator()(std::int64_t subhalo) const {
    MemberSums<Term::kSize> sums{};
    for (std::uint32_t piece = lists.first_pieces[subhalo]; piece < lists.first_pieces[subhalo + 1];
         ++piece)
      repeat<Term::kSize>([&](int i) { sums.of[i] += pieces[piece].of[i]; });
    Term::finish(lists, static_cast<std::uint32_t>(subhalo), sums.of);
  }
};

template <class Term>
void sum_over_members(Device& device, const BoundLists& lists, std::int64_t piece_count,
                      const Term& term, int rounds) {
  const Buffer<MemberSums<Term::kSize>> pieces(device, piece_count);
  for (int round = 0; round < rounds; ++round) {
    for_each(device, piece_count, SumPiece<Term>{lists, term, pieces.data()});
    for_each(device, lists.count, JoinPieces<Term>{lists, pieces.data()});
  }
  device.synchronize();
}

struct KeyByBinding {
  const std::uint64_t* bindings;
  std::uint64_t* keys;
  std::uint32_t* members;

  GPUSIM_HD void operator()(std::int64_t member) const {
    keys[member] = bindings[member];
    members[member] = static_cast<std::uint32_t>(member);
  }
};

struct NoteHost {
  BoundLists lists;
  TracersView tracers;

  GPUSIM_HD void operator()(std::int64_t place) const {
    tracers.for_tracers_of(lists.global_index(place), [&](std::uint32_t tracer) {
      const std::uint32_t subhalo =
          range_of(lists.starts, lists.count, static_cast<std::uint32_t>(place));
      tracers.hosts[tracer] = 1 + lists.moments[subhalo].core[0];
    });
  }
};

struct ListBoundMember {
  BoundLists lists;
  std::uint64_t* indices;

  GPUSIM_HD void operator()(std::int64_t place) const {
    indices[place] = lists.global_index(place);
  }
};

}  // namespace

void add_bound_members(Device& device, const HaloBatch& batch, BoundSets& bound,
                       const StructureSpec& spec, BoundMembers& members) {
  if (bound.subhalos.empty()) return;
  std::vector<std::uint32_t> starts{0}, first_pieces{0};
  for (SubhaloMoments& subhalo : bound.subhalos) {
    subhalo.number = members.moments.size() + starts.size() - 1;
    starts.push_back(starts.back() + subhalo.length);
    first_pieces.push_back(first_pieces.back() + (subhalo.length - 1) / kMembersOfPiece + 1);
  }
  const std::int64_t in_batch = batch.rows.size(), listed = starts.back();
  KeySort sort(device, in_batch);
  for_each(device, in_batch, KeyByBinding{bound.bindings.data(), sort.keys(), sort.values()});
  sort(in_batch, 32 + static_cast<int>(std::bit_width(bound.sets)));

  const Buffer<std::uint32_t> member_starts(device, starts), piece_starts(device, first_pieces);
  const Buffer<SubhaloMoments> subhalos(device, bound.subhalos);
  const Buffer<MemberMoments> moments(device, subhalos.size());
  const BoundLists lists{sort.values() + (in_batch - listed),
                         member_starts.data(),
                         piece_starts.data(),
                         static_cast<std::uint32_t>(subhalos.size()),
                         subhalos.data(),
                         batch.sets.bodies.data(),
                         batch.rows.data(),
                         batch.global_indices,
                         moments.data()};
  sum_over_members(device, lists, first_pieces.back(),
                   MotionTerm{batch.velocities.data(), spec.hubble}, 1);
  if (spec.members.with_shapes)
    sum_over_members(device, lists, first_pieces.back(), ShapeTerm{}, kShapeRounds);
  if (spec.members.tracers != nullptr)
    for_each(device, listed, NoteHost{lists, spec.members.tracers->view()});

  const std::size_t before = members.moments.size(), listed_before = members.lists.size();
  members.moments.resize(before + lists.count);
  device.copy(&members.moments[before], moments.data(), moments.bytes());
  if (spec.members.with_lists) {
    for_each(device, listed, ListBoundMember{lists, sort.keys()});
    members.lists.resize(listed_before + listed);
    device.copy(&members.lists[listed_before], sort.keys(), listed * sizeof(std::uint64_t));
  }
  device.synchronize();
  for (MemberMoments& each : std::span(members.moments).subspan(before))
    each.first_listed += listed_before;
}

}  // namespace gpusim
