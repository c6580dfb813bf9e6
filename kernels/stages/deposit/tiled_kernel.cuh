#pragma once

#include <type_traits>

#include "kernels/backend/occupancy.cuh"
#include "kernels/particles/tile_parts.cuh"
#include "kernels/particles/workspace.hpp"
#include "kernels/stages/deposit/column_window.cuh"

namespace gpusim::tiled_deposit {

inline constexpr int kThreads = 512;
inline constexpr int kBlocksPerSm = 3;

/// The widest cloud needs more registers.
constexpr int threads_for(int order) { return order == 4 ? 384 : kThreads; }

/// A patch that has spread slows the gather of wide clouds more than its window's size says.
GPUSIM_HD constexpr int cost_weight(int order) { return order == 2 ? 1 : order == 3 ? 4 : 2; }

static __device__ __noinline__ void carry_one(Int3 first, Int3 step, const DensityField& field) {
  const MeshGeometry& mesh = field.mesh;
  field.carries.add(mesh.wrap(first.x + step.x), mesh.wrap(first.y + step.y),
                    mesh.wrap(first.z + step.z), 1);
}

/// A thread keeps its y and z, and goes along x, which takes little index arithmetic. For each of
/// its lines it gets add = adder(j, k), and calls add(i, fixed_mass) for each cell that holds mass.
template <class W, class Adder>
__device__ void along_filled_lines(const W& window, const Word* cells, Adder adder) {
  const Int3 size = window.size();
  const SmallDivisor by_row(size.z);
  for (int turn = threadIdx.x; turn < size.y * size.z; turn += blockDim.x) {
    const int j = by_row.divide(turn);
    const int k = turn - j * size.z;
    const Word* line = cells + window.offset(0, j, k);
    const auto add = adder(j, k);
#pragma unroll 4
    for (int i = 0; i < size.x; ++i) {
      if (const Word fixed_mass = line[window.offset(i, 0, 0)]) add(i, fixed_mass);
    }
  }
}

/// Calls add(node, fixed_mass) for each cell that holds mass.
template <class W, class Add>
__device__ void for_each_filled_cell(const W& window, const Word* cells, Add add) {
  along_filled_lines(window, cells, [&](int j, int k) {
    return [&, j, k](int i, Word fixed_mass) { add(window.node(i, j, k), fixed_mass); };
  });
}

template <bool kCarries, class W>
__device__ void add_window(const W& window, const Word* cells, const DensityField& field) {
  if (kCarries) {
    for_each_filled_cell(window, cells,
                         [&](Int3 n, Word fixed_mass) { field.add(n.x, n.y, n.z, fixed_mass); });
  } else if (field.surface != 0) {
    for_each_filled_cell(window, cells, [&](Int3 n, Word fixed_mass) {
      field.add_to_surface(n.x, n.y, n.z, fixed_mass);
    });
  } else {
    along_filled_lines(window, cells, [&](int j, int k) {
      const MeshLine line(field.words, field.mesh, window.node(0, j, k));
      return [line](int i, Word fixed_mass) { atomic_add_blindly(line[i], fixed_mass); };
    });
  }
}

/// atomic_add_blindly() under a predicate, where the compiler would branch.
__device__ inline void add_unless_zero(Word& cell, Word fixed_mass) {
  asm volatile(
      "{.reg .pred p; setp.ne.u32 p, %1, 0; @p red.relaxed.gpu.global.add.u32 [%0], %1;}" ::"l"(
          __cvta_generic_to_global(&cell)),
      "r"(fixed_mass));
}

template <bool kCarries>
__device__ void add_window(const ColumnWindow& window, const Word* cells,
                           const DensityField& field) {
  const auto y_of = [&](int j) { return window.node(0, j, 0).y; };
  if (field.surface != 0) {
    return window.for_each_quad(cells, [&](int x, int z) {
      return [&, x, z](int j, Record<4> masses) {
        repeat<4>([&](int n) {
          if (masses.word[n] != 0) field.add_to_surface(x, y_of(j + n), z, masses.word[n]);
        });
      };
    });
  }
  const unsigned row_bytes = field.mesh.pitch * sizeof(Word);
  window.for_each_quad(cells, [&](int x, int z) {
    char* line = reinterpret_cast<char*>(field.words + field.mesh.index(x, 0, z));
    return [&, x, z, line](int j, Record<4> masses) {
      Word before[4] = {};  // All four are in flight before any is looked at.
      repeat<4>([&](int n) {
        Word& cell = *reinterpret_cast<Word*>(line + std::uint64_t{row_bytes} *
                                                         static_cast<unsigned>(y_of(j + n)));
        if (!kCarries) return add_unless_zero(cell, masses.word[n]);
        if (masses.word[n] != 0) before[n] = atomic_add(cell, masses.word[n]);
      });
      repeat<4>([&](int n) {
        if (before[n] > ~masses.word[n]) carry_one({x, y_of(j + n), z}, {}, field);
      });
    };
  });
}

/// A narrower cloud than PCS's has too few rows to fill the banks, and its window lies row by row.
template <int Order>
struct RowWindow : DepositWindow<Order> {
  __device__ RowWindow(const CellBox& box, const MeshGeometry& mesh, int capacity)
      : DepositWindow<Order>(box, mesh, capacity, 1) {}

  template <class Add>
  __device__ bool share(const Cloud<Order>& cloud, float fixed_mass, Word* cells, Add add) const {
    const int first = this->locate(cloud.first());
    if (first < 0) return false;
    share_mass(cloud, fixed_mass, [&](int i, int j, int k, Word share) {
      add(cells[first + this->offset(i, j, k)], share, [&] { return Int3{i, j, k}; });
    });
    return true;
  }
};

/// Returns false if the window lacks a node of its cloud. It is out of line, as the strays' path
/// is.
template <int Order, bool kCarries, class Position, class W>
__device__ __noinline__ bool add_light_particle(Position position, float mass, W window,
                                                Word* cells, const DensityField& field) {
  const Cloud<Order> cloud(position, field.mesh);
  const Int3 at = window.place(cloud.first());
  if (!window.has_span_at(at)) return false;
  share_light_mass(cloud, mass, Dither(in_floats(position)), [&](int i, int j, int k, Word share) {
    const Word before = atomicAdd(&cells[window.offset(at.x + i, at.y + j, at.z + k)], share);
    if (kCarries && before > ~share) carry_one(cloud.first(), {i, j, k}, field);
  });
  return true;
}

/// A bit for each node of a cloud, in the order in which its window takes them.
class Overflows {
 public:
  __device__ void note(bool overflowed) {
    if (overflowed) bits_[count_ / 32] |= 1U << count_ % 32;
    ++count_;
  }
  [[nodiscard]] __device__ bool any() const { return (bits_[0] | bits_[1]) != 0; }
  [[nodiscard]] __device__ bool at(int node) const {
    return (bits_[node / 32] >> node % 32 & 1U) != 0;
  }

 private:
  unsigned bits_[2] = {};
  unsigned count_ = 0;
};

/// Rare, so the main loop only notes them.
template <int Order, class Position, class W>
__device__ __noinline__ void carry_overflows(Position position, W window, Overflows overflows,
                                             const DensityField& field) {
  extern __shared__ uint4 window_quads[];
  const Cloud<Order> cloud(position, field.mesh);
  int node = 0;
  window.share(cloud, 0, reinterpret_cast<Word*>(window_quads),
               [&](Word& /*cell*/, Word /*share*/, auto step) {
                 if (overflows.at(node++)) carry_one(cloud.first(), step(), field);
               });
}

/// Sums a patch's mass in its window, then adds the window to the mesh.
template <class Particles, int Order, bool kCarries>
__global__ void __launch_bounds__(threads_for(Order),
                                  resident_blocks(threads_for(Order), kBlocksPerSm))
    deposit_patches(Particles particles, MassSource masses, const Patch* patches,
                    const __grid_constant__ DensityField field, int capacity, std::uint64_t* cost) {
  extern __shared__ uint4 window_quads[];
  Word* cells = reinterpret_cast<Word*>(window_quads);
  const Patch patch = patches[blockIdx.x];
  std::conditional_t<std::is_same_v<Particles, CompactView>, PartReader,
                     SlotReader<Particles, Order>>
      reader(particles, patch);
  const std::conditional_t<Order == 4, ColumnWindow, RowWindow<Order>> window(patch.box, field.mesh,
                                                                              capacity);

  for (int quad = threadIdx.x; 4 * quad < window.words(); quad += blockDim.x) {
    window_quads[quad] = {};
  }
  __syncthreads();

  unsigned strays = 0;
  reader.for_each(
      [&](std::uint32_t /*slot*/, const auto& particle) {
        const float mass = masses.of(particle);
        const Cloud<Order> cloud(particle.position, field.mesh);
        Overflows overflows;
        const bool is_added =
            is_ordinary_mass(mass) &&
            window.share(cloud, mass, cells, [&](Word& cell, Word share, auto /*step*/) {
              const Word before = atomicAdd(&cell, share);
              if (kCarries) overflows.note(before > ~share);
            });
        if (kCarries && overflows.any())
          carry_overflows<Order>(particle.position, window, overflows, field);
        return is_added;
      },
      [&](std::uint32_t /*slot*/, const auto& particle) {
        const float mass = masses.of(particle);
        if (mass < kLightMass &&
            add_light_particle<Order, kCarries>(particle.position, mass, window, cells, field))
          return;
        deposit_any_particle<Order>(particle.position, mass, field);
        ++strays;
      });
  __syncthreads();

  add_window<kCarries>(window, cells, field);
  const unsigned own_cost = kStrayCost * strays + (threadIdx.x == 0 ? window.words() : 0);
  if (__any_sync(kWholeWarp, own_cost != 0)) warp_add(cost, cost_weight(Order) * own_cost);
}

/// Returns the words that a window may take.
template <class Particles, int Order>
int prepare() {
  const int capacity = window_capacity(kBlocksPerSm);
  prepare_kernel(deposit_patches<Particles, Order, false>, capacity * sizeof(Word));
  prepare_kernel(deposit_patches<Particles, Order, true>, capacity * sizeof(Word));
  return capacity;
}

template <int Order, class Particles>
void run(Workspace& work, const Particles& particles, const DensityField& field, int capacity) {
  Patches& patches = work.patches;
  if (patches.count() == 0) return;
  patches.update_boxes(work.particles);
  const auto kernel = field.records_carries() ? deposit_patches<Particles, Order, true>
                                              : deposit_patches<Particles, Order, false>;
  kernel<<<patches.count(), threads_for(Order), capacity * sizeof(Word)>>>(
      particles, work.problem.masses, patches.data(), field, capacity, patches.cost_counter());
  check_launch();
  patches.publish_cost();
}

}  // namespace gpusim::tiled_deposit
