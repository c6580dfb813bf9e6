#include "kernels/particles/compact_store.hpp"

namespace gpusim {

CompactStore::CompactStore(Device& device, const CompactFormat& format) {
  const std::int64_t along = CompactParticles::blocks_along(format);
  words = {device, padded_count(format.count()) * format.bytes / std::int64_t{sizeof(Word)}};
  blocks = {device, along * along * along};
  device.clear(words.data(), words.bytes());
  device.clear(blocks.data(), blocks.bytes());
}

CompactPointers CompactStore::pointers(const CompactFormat& format, const Mapping& mapping) const {
  return {{format, mapping, words.data(), blocks.data(), drift}, section, kicked};
}

}  // namespace gpusim
