#include "kernels/backend/sample_sort.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/kernels/kernel_fixture.hpp"

namespace gpusim::test {
namespace {

using SampleSorts = KernelTest;
GPUSIM_ON_EACH_DEVICE(SampleSorts);

TEST_P(SampleSorts, OrderKeysOfAnySpreadWithTheirValues) {
  constexpr int kCount = 40009;
  std::mt19937_64 random(1);
  std::vector<std::uint64_t> keys(kCount);
  for (std::uint64_t& key : keys) key = random() >> (random() % 64);  // Many small ones are equal.
  std::vector<std::uint32_t> values(kCount);
  std::iota(values.begin(), values.end(), 0);
  const Buffer<std::uint64_t> own_keys(*device_, keys), spare_keys(*device_, kCount);
  const Buffer<std::uint32_t> own_values(*device_, values), spare_values(*device_, kCount);

  SampleSort(*device_, kCount)(
      {own_keys.data(), own_values.data(), spare_keys.data(), spare_values.data()}, kCount);

  const std::vector<std::uint64_t> sorted = download(*device_, own_keys.data(), kCount);
  std::vector<std::uint32_t> moved = download(*device_, own_values.data(), kCount);
  EXPECT_TRUE(std::ranges::is_sorted(sorted));
  for (int i = 0; i < kCount; ++i) ASSERT_EQ(sorted[i], keys.at(moved[i]));
  std::ranges::sort(moved);
  EXPECT_EQ(moved, values);
}

}  // namespace
}  // namespace gpusim::test
