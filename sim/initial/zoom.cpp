#include "sim/initial/zoom.hpp"

#include <cmath>

#include <fmt/format.h>

#include "kernels/physics/shuffle.hpp"
#include "sim/initial/lpt_spec.hpp"

namespace gpusim {
namespace {

class ZoomGenerator final : public Generator {
 public:
  explicit ZoomGenerator(std::shared_ptr<const Zoom> zoom)
      : Generator(zoom->field), zoom_(std::move(zoom)), region_(zoom_->region) {
    keys_.count = region_.count();
    keys_.per_side = region_.box_side;
    keys_.order = std::min(keys_.order, 2);
  }

  void generate(const Target& target, ParticleStore& particles) const override {
    ZoomSpec spec;
    target.clock.time_on_host("setup", [&] { spec = spec_for(target); });
    target.clock.time("generate", "zoom", [&] {
      generate_zoom(spec, region_.levels, rows(target.system.ranks()), particles);
    });
  }

  [[nodiscard]] std::uint64_t device_bytes(const Ranks& /*ranks*/) const override {
    const bool is_second_order = keys_.order == 2;
    std::uint64_t bytes = LptGenerator::bytes_for(region_.box_side, is_second_order, {}) +
                          make_noise_spec(keys_).bytes_for(region_.box_side, {});
    for (const ZoomLevel& level : region_.levels) bytes += level.blocks.size() * sizeof(Int3);
    if (region_.patch_side > 0)
      bytes += zoom_patch_bytes(region_.patch_side, ratio(), is_second_order);
    return bytes;
  }

 private:
  [[nodiscard]] int ratio() const { return region_.side / region_.box_side; }

  [[nodiscard]] ZoomSpec spec_for(const Target& target) const {
    const double box = target.system.universe.box_size;
    ZoomSpec spec{region_.side, make_lpt_spec(keys_, target, box)};
    for (const ZoomLevel& level : region_.levels) {
      spec.fixed_masses.push_back(target.system.scales.fixed_mass(
          target.system.labels->total_mass * std::pow(1.0 * level.width / region_.side, 3)));
    }
    if (region_.patch_side == 0) return spec;
    GenerateConfig own = keys_;
    own.per_side = region_.patch_side;
    own.seed = scramble(keys_.seed + 1);
    own.noise.reset();
    spec.patch = {region_.patch_corner,
                  make_lpt_spec(own, target, box * region_.patch_side / region_.side)};
    spec.patch->spec.noise.side = region_.patch_side / ratio();  // Those waves are the box's.
    return spec;
  }

  std::shared_ptr<const Zoom> zoom_;
  const ZoomRegion& region_;
};

}  // namespace

std::unique_ptr<Generator> make_zoom_generator(std::shared_ptr<const Zoom> zoom) {
  return std::make_unique<ZoomGenerator>(std::move(zoom));
}

}  // namespace gpusim
