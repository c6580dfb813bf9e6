#include "kernels/backend/bin_tally.cuh"
#include "kernels/halos/bands.hpp"

namespace gpusim {
namespace {

/// Of a slot, or -1 if the filter leaves it out.
struct BandOfSlot {
  AnyView particles;
  Bands bands;
  SlotLinks links;
  bool takes_all;

  GPUSIM_HD int operator()(std::int64_t slot) const {
    return takes_all || links(slot) ? bands.of(particles.position(slot).x) : -1;
  }
};

struct CountBands {
  /// Of the counters. Neighbouring slots share a few bands, and would queue at those words.
  static constexpr int kCopies = 32;

  BandOfSlot band_of;
  std::uint32_t* counts;

  [[nodiscard]] GPUSIM_HD int load(std::int64_t slot) const { return band_of(slot); }
  GPUSIM_HD void use(std::int64_t slot, int band) const {
    if (band >= 0) count_one(counts + slot / kSlotsInRun % kCopies * band_of.bands.count, band);
  }

  void operator()(std::int64_t first, std::int64_t end) const {
    BinTally tally(counts);
    for (std::int64_t slot = first; slot < end; ++slot) {
      if (const int band = band_of(slot); band >= 0) tally.add(band);
    }
    tally.flush();
  }
};

struct ListSlab {
  BandOfSlot band_of;
  int first_band;  ///< In the box.
  int bands;
  std::uint32_t* counter;
  std::uint32_t* slots;

  [[nodiscard]] GPUSIM_HD bool load(std::int64_t slot) const {
    const int band = band_of(slot);
    return band >= 0 && band - first_band + (band < first_band ? band_of.bands.count : 0) < bands;
  }
  GPUSIM_HD void use(std::int64_t slot, bool is_in_slab) const {
    if (is_in_slab) slots[take_ticket(counter, 0)] = static_cast<std::uint32_t>(slot);
  }

  void operator()(std::int64_t first, std::int64_t end) const {
    std::array<std::uint32_t, kSlotsInRun> found;
    std::uint32_t count = 0;
    for (std::int64_t slot = first; slot < end; ++slot) {
      if (load(slot)) found[count++] = static_cast<std::uint32_t>(slot);
    }
    if (count > 0) std::copy_n(found.begin(), count, slots + atomic_add(*counter, count));
  }
};

struct ListEverySlot {
  std::uint32_t* slots;

  GPUSIM_HD void operator()(std::int64_t slot) const {
    slots[slot] = static_cast<std::uint32_t>(slot);
  }
};

}  // namespace

Bands linking_bands(const LinkGrid& grid) {
  const int planes = std::max({1, grid.search_cells, (grid.side - 1) / Bands::kMost + 1});
  return {grid.side / double{grid.box.box}, planes, grid.side / planes};
}

BandIndex::BandIndex(Device& device, const ParticleStore& particles, const Bands& bands,
                     const LinkFilter& filter, MassSource masses)
    : device_(&device),
      particles_(&particles),
      bands_(bands),
      links_{filter,
             particles.view()[Field::row],
             particles.global_indices(),
             {particles.view(), masses}},
      before_{0} {
  if (bands.count == 1 && filter.takes_all()) {
    before_.push_back(particles.count());
    return;
  }
  const Buffer<std::uint32_t> counters(device, std::int64_t{CountBands::kCopies} * bands.count);
  device.clear(counters.data(), counters.bytes());
  tally_each(device, particles.count(),
             CountBands{{particles.view(), bands, links_, filter.takes_all()}, counters.data()});
  const std::vector<std::uint32_t> counts = download(device, counters.data(), counters.size());
  for (int band = 0; band < bands.count; ++band) {
    before_.push_back(before_.back());
    for (std::size_t i = band; i < counts.size(); i += bands.count) before_.back() += counts[i];
  }
}

std::int64_t BandIndex::count(const Interval& slab) const {
  if (slab.count >= bands_.count) return before_.back();
  const auto before = [&](std::int64_t band) {
    band += bands_.count;
    return band / bands_.count * before_.back() + before_[band % bands_.count];
  };
  return before(slab.end()) - before(slab.first);
}

std::vector<Interval> BandIndex::cut(std::int64_t most, int further) const {
  std::vector<Interval> slabs;
  for (Interval slab{0, 0}; slab.end() < bands_.count; slabs.push_back(slab)) {
    slab = {slab.end(), 1};
    while (slab.end() < bands_.count && count({slab.first, slab.count + 1 + further}) <= most)
      ++slab.count;
  }
  return slabs;
}

void BandIndex::list(const Interval& slab, std::uint32_t* slots) const {
  if (count(slab) == particles_->count())
    return for_each(*device_, particles_->count(), ListEverySlot{slots});
  const Buffer<std::uint32_t> counter(*device_, 1);
  device_->clear(counter.data(), counter.bytes());
  tally_each(*device_, particles_->count(),
             ListSlab{{particles_->view(), bands_, links_, links_.filter.takes_all()},
                      static_cast<int>((slab.first + bands_.count) % bands_.count),
                      static_cast<int>(slab.count),
                      counter.data(),
                      slots});
}

}  // namespace gpusim
