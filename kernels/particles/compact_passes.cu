#include "kernels/particles/compact_passes.hpp"
#include "kernels/particles/encode_blocks.cuh"

namespace gpusim {
namespace {

struct TakeKicked {
  const float* kicked;
  std::uint32_t slots;

  GPUSIM_HD void operator()(const Int3& /*site*/, std::uint32_t slot, Six<float>& values) const {
    repeat<3>([&](int axis) { values.of[3 + axis] = kicked[axis * slots + slot]; });
  }
};

/// A block's displacements are the images nearest to its first, so that none is a box away.
struct TakeFloats {
  AnyView floats;
  CompactParticles lattice;
  std::int64_t first_row;

  GPUSIM_HD void operator()(const Int3& site, std::uint32_t /*slot*/, Six<float>& values) const {
    const Int3 corner{site.x - site.x % kBlockSide, site.y - site.y % kBlockSide,
                      site.z - site.z % kBlockSide};
    const std::int64_t own = lattice.row_of(site) - first_row;
    const std::int64_t first = lattice.row_of(corner) - first_row;
    repeat<3>([&](int axis) {
      const FieldView& x = floats[position_field(axis)];
      values.of[axis] = lattice.displacement(site, axis, x.get(own),
                                             lattice.displacement(corner, axis, x.get(first), 0));
      values.of[3 + axis] = floats[velocity_field(axis)].get(own);
    });
  }
};

struct IsTorn {
  const BlockScales* blocks;
  float widest_step;

  GPUSIM_HD bool operator()(std::int64_t block) const {
    const float* step = blocks[block].step.of;
    return step[0] > widest_step || step[1] > widest_step || step[2] > widest_step;
  }
};

struct CopyCompact {
  CompactParticles from, to;
  float stretch;

  GPUSIM_HD void operator()(std::int64_t row) const {
    const Int3 site = to.site_of(row);
    to.set_codes(&to.word(row, 0), from.codes(&from.word(from.row_of(site), 0)));
    if (site.x % kBlockSide != 0 || site.y % kBlockSide != 0 || site.z % kBlockSide != 0) return;
    BlockScales scales = from.scales(site);
    repeat<6>([&](int c) {
      scales.low.of[c] *= stretch;
      scales.step.of[c] *= stretch;
    });
    to.scales(site) = scales;
  }
};

struct ReadWord {
  CompactParticles particles;
  int member;
  std::int64_t first;
  float* values;

  GPUSIM_HD void operator()(std::int64_t i) const {
    values[i] = as_float(particles.word(first + i, member));
  }
};

struct WriteWord {
  CompactParticles particles;
  int member;
  std::int64_t first;
  const float* values;

  GPUSIM_HD void operator()(std::int64_t i) const {
    particles.word(first + i, member) = as_word(values[i]);
  }
};

}  // namespace

void encode_kicked(ParticleStore& particles) {
  const CompactStore& store = particles.compact();
  encode_blocks(particles, store.section, kAllSix,
                TakeKicked{store.kicked, static_cast<std::uint32_t>(store.section.slots())});
}

void compress(const AnyView& floats, const Interval& planes, ParticleStore& particles) {
  const CompactParticles lattice = particles.pointers().compact.particles;
  encode_planes(
      particles, planes, kAllSix,
      TakeFloats{floats, lattice, lattice.row_of({static_cast<int>(planes.first), 0, 0})});
}

std::uint64_t count_torn_blocks(const ParticleStore& particles) {
  const Buffer<BlockScales>& blocks = particles.compact().blocks;
  const auto steps =
      static_cast<float>(largest_code(particles.pointers().compact.particles.width(), 0));
  return sum_each(particles.device(), blocks.size(),
                  IsTorn{blocks.data(), particles.format().compact.box / 2 / steps});
}

ParticleStore compact_corner(const ParticleStore& particles, const Mapping& mapping, int side) {
  ParticleFormat format = particles.format();
  const float stretch = static_cast<float>(format.compact.side) / static_cast<float>(side);
  format.compact.side = side;
  ParticleStore corner(particles.device(), mapping, format.compact.count(), format);
  corner.compact().drift = particles.compact().drift;
  for_each(corner.device(), corner.count(),
           CopyCompact{particles.pointers().compact.particles, corner.pointers().compact.particles,
                       stretch});
  return corner;
}

void read_words(const ParticleStore& particles, int member, const Interval& rows, float* values) {
  for_each(particles.device(), rows.count,
           ReadWord{particles.pointers().compact.particles, member, rows.first, values});
}

void write_words(ParticleStore& particles, int member, const Interval& rows, const float* values) {
  for_each(particles.device(), rows.count,
           WriteWord{particles.pointers().compact.particles, member, rows.first, values});
}

}  // namespace gpusim
