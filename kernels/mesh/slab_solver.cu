#include "kernels/backend/plane_fft.hpp"
#include "kernels/mesh/convert_cells.cuh"
#include "kernels/mesh/plain_solver.hpp"
#include "kernels/particles/slabs.hpp"
#include "kernels/ranks/exchange_buffer.hpp"

// The plain force among several ranks. The recurrences along x need only two sums of each column
// from each slab, so the mesh is never transposed. See physics/poisson.hpp for `rise` and `fall`.

namespace gpusim {
namespace {

struct alignas(8) Sums {
  float rise, fall;
};

/// Real and imaginary parts are columns of their own.
struct Columns {
  MeshGeometry own;
  const float* eigenvalues;
  float* values;

  /// Zero for the mean column and for padding.
  [[nodiscard]] GPUSIM_HD float decay(std::int64_t column) const {
    const int kz = static_cast<int>(column) % own.pitch / 2;
    if (column < 2 || 2 * kz > own.side) return 0;
    return column_decay(eigenvalues[static_cast<int>(column) / own.pitch] + eigenvalues[kz]);
  }

  [[nodiscard]] GPUSIM_HD float& at(std::int64_t plane, std::int64_t column) const {
    return values[plane * own.plane_words() + column];
  }
};

/// Columns that one thread takes side by side. A CPU wants whole cache lines, and a plane has a
/// multiple of this many.
constexpr int kCpuStrip = 16;

/// What this slab alone adds to the rise at its last plane, and to the fall at its first.
template <int Width>
struct SumSlab {
  Columns columns;
  Sums* sums;
  float* mean_column;

  GPUSIM_HD void operator()(std::int64_t strip) const {
    double decay[Width], weight[Width];
    double rise[Width] = {};
    double fall[Width] = {};
    for (int c = 0; c < Width; ++c) {
      decay[c] = columns.decay(strip * Width + c);
      weight[c] = 1;
    }
    for (int plane = 0; plane < columns.own.planes; ++plane) {
      const float* values = &columns.at(plane, strip * Width);
      if (strip == 0) mean_column[plane] = values[0];
      for (int c = 0; c < Width; ++c) {
        rise[c] = fma(decay[c], rise[c], double{values[c]});
        fall[c] = fma(weight[c], double{values[c]}, fall[c]);
        weight[c] = weight[c] > 1e-30 ? weight[c] * decay[c] : 0;  // Denormals are slow.
      }
    }
    for (int c = 0; c < Width; ++c) {
      sums[strip * Width + c] = {static_cast<float>(rise[c]), static_cast<float>(fall[c])};
    }
  }
};

/// For this rank's share of the columns: from every slab's sums, to the rise just before each slab
/// and the fall just after it. The first time round the period finds where to start the second.
struct JoinSlabs {
  Columns columns;
  Ranks ranks;
  Interval share;
  const Sums* of_slabs;
  Sums* around_slabs;

  GPUSIM_HD void operator()(std::int64_t index) const {
    const int side = columns.own.side;
    const double decay = columns.decay(share.first + index);
    const auto fading = [&](int rank) {
      return integer_power(decay, static_cast<int>(ranks.share(side, rank).count));
    };
    double rise = 0;
    double fall = 0;
    for (int lap = 0; lap < 2; ++lap) {
      rise /= 1 - integer_power(decay, side);
      fall /= 1 - integer_power(decay, side);
      for (int up = 0, down = ranks.count - 1; down >= 0; ++up, --down) {
        around_slabs[up * share.count + index].rise = static_cast<float>(rise);
        around_slabs[down * share.count + index].fall = static_cast<float>(fall);
        rise = fading(up) * rise + of_slabs[up * share.count + index].rise;
        fall = fading(down) * fall + of_slabs[down * share.count + index].fall;
      }
    }
  }
};

template <int Width>
struct SolveColumns {
  Columns columns;
  const Sums* around;

  GPUSIM_HD void operator()(std::int64_t strip) const {
    const float scale = plane_normalisation(columns.own.side);
    float decay[Width], rise[Width], potential[Width];
    for (int c = 0; c < Width; ++c) {
      decay[c] = columns.decay(strip * Width + c);
      rise[c] = around[strip * Width + c].rise;
    }
    for (int plane = 0; plane < columns.own.planes; ++plane) {
      float* values = &columns.at(plane, strip * Width);
      for (int c = 0; c < Width; ++c)
        values[c] = rise[c] = decaying_sum(decay[c], rise[c], values[c]);
    }
    for (int c = 0; c < Width; ++c) {
      potential[c] = potential_from_sums(decay[c], rise[c], around[strip * Width + c].fall);
    }
    for (int plane = columns.own.planes - 1; plane >= 0; --plane) {
      float* values = &columns.at(plane, strip * Width);
      for (int c = 0; c < Width; ++c) {
        potential[c] = potential_before(decay[c], potential[c], values[c]);
        values[c] = potential[c] * scale;
      }
    }
  }
};

struct SolveMeanColumn {
  Columns columns;
  const float* mean_column;

  GPUSIM_HD void operator()(std::int64_t plane) const {
    const MeshGeometry& own = columns.own;
    columns.at(plane, 0) =
        mean_column_potential(mean_column, own.side, own.first_plane + static_cast<int>(plane)) *
        plane_normalisation(own.side);
  }
};

std::int64_t sums_bytes(const Problem& problem) {
  return (problem.mesh.plane_words() + problem.ranks.count) * sizeof(Sums);
}

class SlabSolver final : public PlainSolver {
 public:
  SlabSolver(Device& device, const DensityField& field, const Problem& problem)
      : PlainSolver(problem),
        fold_scratch_{device, problem.ranks},
        field_(field),
        mean_(problem.mean_fixed_mass_per_cell()),
        eigenvalues_(device, laplacian_eigenvalues(field.mesh.side)),
        mean_column_(device, field.mesh.side),
        own_(own_planes(field.mesh, problem.ranks)),
        values_(reinterpret_cast<float*>(field.words) + field.mesh.index(own_.first_plane, 0, 0)),
        fft_(make_plane_fft(device, own_, values_)),
        exchange_buffer_(device, problem.ranks, "exchange_sums", sums_bytes(problem)) {}

  MeshTotal solve(bool with_carries) override {
    const MeshTotal total = convert_cells(fold_scratch_, field_, own_, mean_, with_carries);
    fft_->transform_planes(values_, FftWay::forward);
    fold_scratch_.device.kind() == DeviceKind::gpu ? solve_columns<1>()
                                                   : solve_columns<kCpuStrip>();
    fft_->transform_planes(values_, FftWay::inverse);
    return total;
  }

 private:
  template <int Width>
  void solve_columns() {
    Device& device = fold_scratch_.device;
    const Ranks& ranks = fold_scratch_.ranks;
    const Columns columns{own_, eigenvalues_.data(), values_};
    const std::int64_t count = own_.plane_words();
    const Interval share = ranks.share(count);
    Counts shares(ranks.count);
    for (int rank = 0; rank < ranks.count; ++rank) shares[rank] = ranks.share(count, rank).count;
    const Counts own_share(ranks.count, share.count);

    for_each(device, count / Width,
             SumSlab<Width>{columns, exchange_buffer_.outbox<Sums>(count), mean_column_.data()});
    const Sums* of_slabs = exchange_buffer_.send<Sums>(shares, own_share);
    for_each(device, share.count,
             JoinSlabs{columns, ranks, share, of_slabs,
                       exchange_buffer_.outbox<Sums>(ranks.count * share.count)});
    const std::vector<float> means = ranks.join(download(device, mean_column_.data(), own_.planes));
    device.copy(mean_column_.data(), means.data(), mean_column_.bytes());
    for_each(device, count / Width,
             SolveColumns<Width>{columns, exchange_buffer_.send<Sums>(own_share, shares)});
    for_each(device, own_.planes, SolveMeanColumn{columns, mean_column_.data()});
  }

  FoldScratch fold_scratch_;
  DensityField field_;
  float mean_;
  Buffer<float> eigenvalues_;
  Buffer<float> mean_column_;
  MeshGeometry own_;
  float* values_;
  std::unique_ptr<PlaneFft> fft_;
  ExchangeBuffer exchange_buffer_;
};

bool slab_solver_serves(DeviceKind /*kind*/, const Problem& problem) {
  return has_plain_force(problem) && problem.ranks.are_several();
}

const SolverRegistration slab_solver_registration(
    {.name = "plain on slabs",
     .serves = slab_solver_serves,
     .bytes = [](const Problem& problem) -> std::uint64_t { return 2 * sums_bytes(problem); },
     .make = construct_solver<SlabSolver>});

}  // namespace
}  // namespace gpusim
