#include "kernels/backend/for_each.cuh"
#include "kernels/backend/plane_fft.hpp"
#include "kernels/ranks/exchange_buffer.hpp"
#include "kernels/ranks/slab_fft.hpp"

namespace gpusim {
namespace {

/// The modes of one kz stay among themselves, so the swap is done in place, a few kz at a time.
int round_width(const MeshGeometry& mesh) { return std::max(mesh.side / 16 + 1, 3); }

std::int64_t box_bytes(const MeshGeometry& own) {
  return std::int64_t{own.planes} * own.side * round_width(own) * sizeof(FourierMode);
}

/// Runs of modes along z go out by row, and so by the rank that they are for. They come in as that
/// rank had them: by its rows, which are planes here, and then by its planes.
struct MoveMode {
  MeshGeometry own;
  Ranks ranks;
  int first_z;
  int width;
  FourierMode* modes;
  FourierMode* out;
  const FourierMode* in;  ///< Null on the way out.

  GPUSIM_HD void operator()(std::int64_t index) const {
    const auto run = static_cast<int>(index / width);
    const auto z = static_cast<int>(index - std::int64_t{run} * width);
    const int row = run / own.planes;
    const int plane = run % own.planes;
    FourierMode& mode = modes[own.index(own.first_plane + plane, row, 0) / 2 + first_z + z];
    if (in == nullptr) {
      out[index] = mode;
      return;
    }
    const Interval peer = ranks.share(own.side, ranks.owner(row, own.side));
    mode = in[(peer.first * own.planes + plane * peer.count + row - peer.first) * width + z];
  }
};

class SlabFft final : public Fft3d {
 public:
  SlabFft(Device& device, const MeshGeometry& own, float* values, const Ranks& ranks)
      : device_(&device),
        own_(own),
        ranks_(ranks),
        planes_(make_plane_fft(device, own, values)),
        exchange_buffer_(device, ranks, "exchange_transpose", box_bytes(own)) {}

  void forward(float* values) const override {
    planes_->transform_planes(values, FftWay::forward);
    swap_x_and_y(reinterpret_cast<FourierMode*>(values));
    planes_->transform_rows(values, FftWay::forward);
  }

  void inverse(float* values) const override {
    planes_->transform_rows(values, FftWay::inverse);
    swap_x_and_y(reinterpret_cast<FourierMode*>(values));
    planes_->transform_planes(values, FftWay::inverse);
  }

 private:
  void swap_x_and_y(FourierMode* modes) const {
    const int depth = own_.side / 2 + 1;
    for (int first = 0; first < depth; first += round_width(own_)) {
      const int width = std::min(round_width(own_), depth - first);
      Counts counts(ranks_.count);
      for (int peer = 0; peer < ranks_.count; ++peer) {
        counts[peer] = ranks_.share(own_.side, peer).count * own_.planes * width;
      }
      const std::int64_t all = Ranks::starts_of(counts).back();
      MoveMode move{own_,   ranks_, first, width, modes, exchange_buffer_.outbox<FourierMode>(all),
                    nullptr};
      for_each(*device_, all, move);
      move.in = exchange_buffer_.send<FourierMode>(counts, counts);
      for_each(*device_, all, move);
    }
  }

  Device* device_;
  MeshGeometry own_;
  Ranks ranks_;
  std::unique_ptr<PlaneFft> planes_;
  mutable ExchangeBuffer exchange_buffer_;
};

}  // namespace

std::unique_ptr<Fft3d> make_slab_fft(Device& device, const MeshGeometry& own, float* values,
                                     const Ranks& ranks) {
  if (!ranks.are_several()) return make_fft3d(device, own, values);
  return std::make_unique<SlabFft>(device, own, values, ranks);
}

std::uint64_t slab_fft_bytes(const MeshGeometry& own, const Ranks& ranks) {
  return ranks.are_several() ? 2 * box_bytes(own) : 0;
}

}  // namespace gpusim
