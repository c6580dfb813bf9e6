#include <optional>

#include "kernels/initial/interpolate.cuh"
#include "kernels/initial/stored_noise.cuh"
#include "kernels/initial/zoom.hpp"
#include "kernels/particles/particle_copy.hpp"

// With l a field of the box and s that of the patch, a square (l + s)^2 is split into l^2 for the
// box and s (s + 2 l) for the patch.

namespace gpusim::lpt {
namespace {

struct AddSquare {
  const float* cells;
  float weight;
  float* sums;

  GPUSIM_HD void operator()(std::int64_t word) const {
    sums[word] = fmaf(weight * cells[word], cells[word], sums[word]);
  }
};

struct RestOfSquare {
  float* cells;

  GPUSIM_HD void operator()(std::int64_t word, float of_box) const {
    cells[word] *= fmaf(2, of_box, cells[word]);
  }
};

struct AddRestOfSquare {
  const float* cells;
  float weight;
  float* sums;

  GPUSIM_HD void operator()(std::int64_t word, float of_box) const {
    sums[word] = fmaf(weight * cells[word], fmaf(2, of_box, cells[word]), sums[word]);
  }
};

struct AddLongWaves {
  float* cells;

  GPUSIM_HD void operator()(std::int64_t word, float of_box) const { cells[word] += of_box; }
};

/// A field on the box or the patch.
struct ZoomCells {
  MeshGeometry mesh;
  const float* values;
  Int3 corner;
  int width;  ///< Of its cells.
};

/// Sets one field of a level's particles, or adds to it.
struct AverageCells {
  ZoomCells from;
  const Int3* blocks;
  int width, per_block;
  std::int64_t first_index, first_slot;
  MeshGeometry finest;
  AnyView particles;
  int field;
  bool adds;

  GPUSIM_HD void operator()(std::int64_t offset) const {
    const Int3 corner = zoom_corner(blocks, width, per_block, first_index + offset);
    const std::int64_t slot = first_slot + offset;
    const FieldView& target = particles[static_cast<Field>(field)];
    const double value = mean(corner);
    if (field >= 3)
      return target.set(slot, static_cast<float>(value) + (adds ? target.get(slot) : 0));
    const double x = (corner[field] + 0.5 * width) / finest.side * finest.box + value;
    if (!particles.is_extended())
      return target.set(slot, finest.wrap_coordinate(static_cast<float>(x)));
    const Extended<float> split = split_wrapped(x);
    target.set(slot, split.rounded);
    particles.remainders()(slot, field) = split.remainder;
  }

  [[nodiscard]] GPUSIM_HD double mean(const Int3& corner) const {
    const auto first = [&](int axis) {
      return finest.wrap(corner[axis] - from.corner[axis]) / from.width;
    };
    const int cells = width / from.width;
    double sum = 0;
    for (int x = 0; x < cells; ++x) {
      for (int y = 0; y < cells; ++y) {
        const float* row = from.values + from.mesh.index(first(0) + x, first(1) + y, first(2));
        for (int z = 0; z < cells; ++z) sum += row[z];
      }
    }
    return sum / cells / cells / cells;
  }
};

struct SetMass {
  FieldView masses;
  std::int64_t first_slot;
  float mass;

  GPUSIM_HD void operator()(std::int64_t offset) const { masses.set(first_slot + offset, mass); }
};

/// The meshes of the box or of the patch.
struct PeriodicField {
  Device& device;
  const LptSpec& spec;
  MeshGeometry lattice{spec.per_side, spec.box, device.kind() == DeviceKind::gpu ? 2 : 8};
  Buffer<float> amplitudes{device, spec.amplitudes};
  Buffer<float> cells{device, lattice.words()};
  Buffer<float> source{device, spec.is_second_order() ? lattice.words() : 0};
  Buffer<Complex> modes{device, spec.noise.is_stored() ? lattice.words() / 2 : 0};
  std::unique_ptr<Fft3d> fft = make_fft3d(device, lattice, cells.data());

  [[nodiscard]] DensityModes drawn() const {
    return {lattice, amplitudes.data(), spec.seed, spec.fixed, spec.paired, false};
  }
  [[nodiscard]] StoredNoise noise() const {
    return {device, *fft, drawn(), spec.noise, cells.data(), modes.data()};
  }

  /// Into `cells`.
  template <class Modes>
  void transform(const Modes& of_density) const {
    auto* field = reinterpret_cast<Complex*>(cells.data());
    with_density(drawn(), modes.data(), [&]<class Density>(const Density& density) {
      stream_each(
          device, density.count(),
          Exchange<Density, SquareSink, Modes>{density, field, {}, of_density, false, true});
    });
    fft->inverse(cells.data());
  }

  void displace(int field) const {
    transform(
        displacement_modes(spec, lattice, reinterpret_cast<const Complex*>(source.data()), field));
  }

  /// After the other fields, since it replaces the amplitudes.
  void find_extra_velocity(int axis) const {
    device.copy(amplitudes.data(), spec.extra_velocity_amplitudes.data(), amplitudes.bytes());
    transform(DisplacementModes{nullptr, {static_cast<float>(spec.box / (2 * M_PI)), 0}, axis});
  }
};

class ZoomMaker {
 public:
  ZoomMaker(const ZoomSpec& spec, const std::vector<ZoomLevel>& levels, const Interval& rows,
            ParticleStore& particles)
      : spec_(spec),
        levels_(levels),
        particles_(particles),
        device_(particles.device()),
        box_width_(spec.side / spec.box.per_side),
        box_{device_, spec.box} {
    std::int64_t first = 0;
    for (const ZoomLevel& level : levels) {
      const Interval own = Interval{first, level.count()}.within(rows);
      shares_.push_back({Buffer<Int3>(device_, level.blocks), own.first - first,
                         own.first - rows.first, own.count});
      first += level.count();
    }
    if (!spec.patch) return;
    patch_.emplace(PeriodicField{device_, spec.patch->spec});
    const Int3& corner = spec.patch->corner;
    interpolator_.emplace(device_, box_.lattice,
                          Int3{corner.x / box_width_, corner.y / box_width_, corner.z / box_width_},
                          patch_->lattice, box_width_);
  }

  void run() const {
    store_noise();
    if (spec_.box.is_second_order()) find_sources();
    for (int field = 0; field < 6; ++field) {
      for_both([&](const PeriodicField& each) { each.displace(field); });
      average(field, false);
    }
    for (int axis = 0; axis < 3 && !spec_.box.extra_velocity_amplitudes.empty(); ++axis) {
      for_both([&](const PeriodicField& each) { each.find_extra_velocity(axis); });
      average(3 + axis, true);
    }
    const FieldView masses = particles_.view()[Field::mass];
    for (std::size_t i = 0; i < shares_.size() && masses.first != nullptr; ++i) {
      for_each(device_, shares_[i].count,
               SetMass{masses, shares_[i].first_slot, spec_.fixed_masses[i]});
    }
    device_.synchronize();
  }

 private:
  /// This rank's part of a level.
  struct Share {
    Buffer<Int3> blocks;
    std::int64_t first_index, first_slot, count;
  };

  template <class Work>
  void for_both(Work work) const {
    work(box_);
    if (patch_) work(*patch_);
  }

  void store_noise() const {
    for_both([](const PeriodicField& each) {
      if (each.spec.noise.is_stored()) each.noise().fill_gaussian();
    });
    if (spec_.box.noise.f_nl == 0) return;
    for_both([](const PeriodicField& each) { each.noise().find_potential(); });
    if (patch_) interpolator_->run(box_.cells.data(), RestOfSquare{patch_->cells.data()});
    box_.noise().square_potential();
    for_both([](const PeriodicField& each) { each.noise().add_square(); });
  }

  void find_sources() const {
    for_both(
        [&](const PeriodicField& each) { device_.clear(each.source.data(), each.source.bytes()); });
    for (const Tide& tide : kTides) {
      for_both([&](const PeriodicField& each) { each.transform(TideModes{tide}); });
      for_each(device_, box_.lattice.words(),
               AddSquare{box_.cells.data(), tide.weight, box_.source.data()});
      if (!patch_) continue;
      interpolator_->run(box_.cells.data(),
                         AddRestOfSquare{patch_->cells.data(), tide.weight, patch_->source.data()});
    }
    for_both([](const PeriodicField& each) { each.fft->forward(each.source.data()); });
  }

  void average(int field, bool adds) const {
    if (patch_) interpolator_->run(box_.cells.data(), AddLongWaves{patch_->cells.data()});
    for (std::size_t i = 0; i < levels_.size(); ++i) {
      const ZoomLevel& level = levels_[i];
      const Share& share = shares_[i];
      const ZoomCells from =
          level.width < box_width_
              ? ZoomCells{patch_->lattice, patch_->cells.data(), spec_.patch->corner, 1}
              : ZoomCells{box_.lattice, box_.cells.data(), {}, box_width_};
      for_each(
          device_, share.count,
          AverageCells{from, share.blocks.data(), level.width, level.per_block, share.first_index,
                       share.first_slot, MeshGeometry(spec_.side, spec_.box.box), particles_.view(),
                       field, adds});
    }
  }

  const ZoomSpec& spec_;
  const std::vector<ZoomLevel>& levels_;
  ParticleStore& particles_;
  Device& device_;
  int box_width_;  ///< Of a cell of the box's lattice.
  PeriodicField box_;
  std::optional<PeriodicField> patch_;
  std::optional<Interpolator> interpolator_;
  std::vector<Share> shares_;
};

}  // namespace
}  // namespace gpusim::lpt

namespace gpusim {

void generate_zoom(const ZoomSpec& spec, const std::vector<ZoomLevel>& levels, const Interval& rows,
                   ParticleStore& particles) {
  lpt::ZoomMaker(spec, levels, rows, particles).run();
  number_rows(particles, 0);
}

std::uint64_t zoom_patch_bytes(int side, int ratio, bool second_order) {
  return LptGenerator::bytes_for(side, second_order, {}) +
         NoiseSpec{.f_nl = 1}.bytes_for(side, {}) + lpt::Interpolator::bytes_for(side, ratio);
}

}  // namespace gpusim
