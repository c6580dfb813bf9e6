#include <algorithm>

#include "kernels/backend/fold.cuh"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/dispatch.cuh"
#include "kernels/ranks/neighbours.hpp"

namespace gpusim {
namespace {

struct ToNearSlabs {
  FieldView x;
  SlabOwner owner;
  float cells;

  /// The slabs come in turn round the box, so the first to come again ends it.
  template <class Visit>
  GPUSIM_HD void operator()(std::int64_t slot, Visit visit) const {
    const MeshGeometry& mesh = owner.mesh;
    const float at = x.get(slot) * mesh.cells_per_length;
    int first_rank = -1;
    const auto bin_at = [](float cell) {
      return static_cast<int>(floorf(cell * SlabCuts::kBinsPerCell));
    };
    for (int bin = bin_at(at - cells); bin <= bin_at(at + cells);) {
      const int in_box = SlabCuts::wrapped(bin, mesh.side);
      const int rank = owner.of_bin(in_box);
      if (rank == first_rank) return;
      if (first_rank < 0) first_rank = rank;
      if (rank != owner.ranks.rank) visit(rank);
      bin += static_cast<int>(owner.bins(rank).end()) - in_box;
    }
  }
};

struct PastSlab {
  FieldView x;
  MeshGeometry mesh;
  float middle;
  float half_width;

  GPUSIM_HD std::array<double, 1> operator()(std::int64_t slot) const {
    const float past = fabsf(mesh.nearest_image(x.get(slot) - middle)) - half_width;
    return {{past > 0 ? past : 0}};
  }
};

struct BodyOfSlot {
  AnyView particles;
  MassSource masses;
  float fixed_mass_unit;

  GPUSIM_HD Body operator()(std::int64_t slot) const {
    return {particles.position(slot), masses.of(particles, slot) * fixed_mass_unit};
  }
};

struct RemainderOfSlot {
  AnyView particles;

  GPUSIM_HD Vec3 operator()(std::int64_t slot) const { return particles.remainder(slot); }
};

template <class T>
struct ValueOfSlot {
  FieldView rows;
  const T* of_row;

  GPUSIM_HD T operator()(std::int64_t slot) const { return of_row[rows[slot]]; }
};

template <class T, class Pack>
struct PackListed {
  Pack pack;
  const std::uint32_t* slots;
  T* out;

  GPUSIM_HD void operator()(std::int64_t i) const { out[i] = pack(slots[i]); }
};

}  // namespace

Neighbours::Neighbours(Device& device, const Problem& problem, float distance)
    : device_(&device),
      problem_(problem),
      distance_(std::min(distance, problem.mesh.box / 2)),
      dispatcher_(std::make_unique<Dispatcher>(device, problem.ranks)),
      exchange_buffer_(device, problem.ranks, "exchange_neighbours",
                       expected(problem, distance) * sizeof(Body)),
      sums_{device, problem.ranks} {}

Neighbours::~Neighbours() = default;

std::int64_t Neighbours::expected(const Problem& part, float distance) {
  const double slabs = 2.0 * distance / part.mesh.box * part.ranks.count;
  return std::llround(static_cast<double>(part.count) * std::min(slabs, part.ranks.count - 1.0));
}

float Neighbours::farthest_stray(const ParticleStore& particles) const {
  const MeshGeometry& mesh = problem_.mesh;
  const Interval bins = SlabOwner(problem_).bins(problem_.ranks.rank);
  const float bins_per_length = mesh.cells_per_length * SlabCuts::kBinsPerCell;
  const float half = static_cast<float>(bins.count) / (2 * bins_per_length);
  const float middle = static_cast<float>(bins.first) / bins_per_length + half;
  return static_cast<float>(largest_magnitudes(
      sums_, particles.count(), PastSlab{particles.view()[Field::x], mesh, middle, half})[0]);
}

std::int64_t Neighbours::plan(const ParticleStore& particles, float margin) {
  constexpr float kRounding = 0.01F;  // cells
  const ToNearSlabs route{
      particles.view()[Field::x], SlabOwner(problem_),
      std::min(distance_ + margin, problem_.mesh.box / 2) * problem_.mesh.cells_per_length +
          kRounding};
  sent_ = dispatcher_->count(particles.count(), route);
  dispatcher_->list(particles.count(), route, sent_);
  received_ = problem_.ranks.swap_counts(sent_);
  return Ranks::starts_of(received_).back();
}

template <class T, class Pack>
void Neighbours::send(Pack pack, T* copies) {
  const std::int64_t count = Ranks::starts_of(sent_).back();
  for_each(*device_, count,
           PackListed<T, Pack>{pack, dispatcher_->listed(), exchange_buffer_.outbox<T>(count)});
  device_->copy(copies, exchange_buffer_.send<T>(sent_, received_),
                Ranks::starts_of(received_).back() * sizeof(T));
}

void Neighbours::fetch_bodies(const ParticleStore& particles, Body* bodies) {
  send(BodyOfSlot{particles.view(), problem_.masses, problem_.pair_mass_per_unit()}, bodies);
}

void Neighbours::fetch_remainders(const ParticleStore& particles, Vec3* remainders) {
  send(RemainderOfSlot{particles.view()}, remainders);
}

template <class T>
void Neighbours::fetch(const ParticleStore& particles, const T* of_row, T* copies) {
  send(ValueOfSlot<T>{particles.view()[Field::row], of_row}, copies);
}

template void Neighbours::fetch(const ParticleStore&, const std::uint32_t*, std::uint32_t*);
template void Neighbours::fetch(const ParticleStore&, const std::uint64_t*, std::uint64_t*);

}  // namespace gpusim
