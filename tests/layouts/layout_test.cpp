#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "layouts/any_view.hpp"
#include "layouts/catalogue.hpp"
#include "layouts/codecs/extended.hpp"

namespace gpusim {
namespace {

using Words = std::array<Word, kFieldCount>;

class HostColumns {
 public:
  HostColumns(const Mapping& mapping, std::int64_t count) {
    for (int c = 0; c < mapping.column_count(); ++c) {
      storage_[c].resize(mapping.columns[c].width * padded_count(count) / 4);
      pointers.column[c] = reinterpret_cast<Word*>(storage_[c].data());
    }
  }

  [[nodiscard]] bool owns(const Word* word) const {
    return std::any_of(storage_.begin(), storage_.end(), [&](const auto& column) {
      const auto* first = reinterpret_cast<const Word*>(column.data());
      return word >= first && word < first + 4 * column.size();
    });
  }

  ParticlePointers pointers;

 private:
  std::array<std::vector<Record<4>>, kFieldCount> storage_;
};

Words words_of(const Particle& particle) {
  Words words{};
  static_assert(sizeof words == sizeof particle);
  std::memcpy(words.data(), &particle, sizeof words);
  return words;
}

RC_GTEST_PROP(Layouts, FieldsStayInTheirColumnsAndNeverOverlap, ()) {
  const int count = *rc::gen::inRange(1, 400);
  for (const Mapping* mapping : all_mappings()) {
    const HostColumns columns(*mapping, count);
    const AnyView view(*mapping, columns.pointers);
    std::vector<const Word*> addresses;
    for (int i = 0; i < count * kFieldCount; ++i) {
      addresses.push_back(&view[static_cast<Field>(i % kFieldCount)][i / kFieldCount]);
      RC_ASSERT(columns.owns(addresses.back()));
    }
    std::sort(addresses.begin(), addresses.end());
    RC_ASSERT(std::adjacent_find(addresses.begin(), addresses.end()) == addresses.end());
  }
}

RC_GTEST_PROP(Layouts, EveryOneRoundTrips, (const std::vector<Words>& particles)) {
  const auto count = std::ssize(particles);
  for (const Mapping* mapping : all_mappings()) {
    const HostColumns columns(*mapping, count);
    const AnyView any(*mapping, columns.pointers);
    for (int i = 0; i < count * kFieldCount; ++i) {
      any[static_cast<Field>(i % kFieldCount)][i / kFieldCount] =
          particles[i / kFieldCount][i % kFieldCount];
    }
    std::vector<Words> restored;
    with_layout(*mapping, [&]<Layout L>(L) {
      const View<L> view(columns.pointers);
      for (int slot = 0; slot < count; ++slot) {
        Particle particle = view.load(slot);
        std::swap(particle.position, particle.velocity);
        view.store_motion(slot, particle);
      }
      for (int slot = 0; slot < count; ++slot) {
        Particle particle = view.load(slot);
        particle.position = any.velocity(slot);
        particle.velocity = any.position(slot);
        restored.push_back(words_of(particle));
      }
    });
    RC_ASSERT(restored == particles);
  }
}

TEST(Layouts, AMappingMustHoldEachFieldOnce) {
  using enum Field;
  EXPECT_FALSE(
      (Mapping{.columns = {Column{x, y, z}, Column{vx, vy, vz, row}}}).holds_each_field_once());
  EXPECT_FALSE(
      (Mapping{.columns = {Column{x, y, z, x}, Column{vx, vy, vz, row}}}).holds_each_field_once());
  EXPECT_TRUE((Mapping{.columns = {Column{x, y, z, mass}, Column{vx, vy, vz, row}}})
                  .holds_each_field_once());
}

/// Apart from its caller, so that the compiler vectorises it and folds nothing.
[[gnu::noinline]] Extended<Vec3> split_in_open_space(const Triple<double>& x) {
  return split_each(x, [](double each) { return split_coordinate(each); });
}

TEST(ExtendedPositions, KeepWhatRoundingTakesAway) {
  for (int i = 1; i < 100; ++i) {
    const Triple<double> x{0.1 * i, -0.7 * i, 1e3 / i};
    const Triple<double> back = in_doubles(split_in_open_space(x));
    for (int axis = 0; axis < 3; ++axis) EXPECT_NEAR(back[axis] / x[axis], 1, 1e-14);
  }
}

}  // namespace
}  // namespace gpusim
