#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <type_traits>

#include "gpusim/results.hpp"

namespace gpusim {

/// Few enough rows that they stay in the cache while one column after another is taken from them.
inline constexpr std::size_t kRowsOfPiece = 1 << 15;

/// Turns some rows of a table into its columns.
template <class Row>
struct TablePiece {
  std::span<const Row> rows;
  std::vector<HaloColumn> columns{};

  /// read(row) gives a number, or an array of floats.
  template <class Read>
  void add(const char* name, Read read, Scaling scaling = {}) {
    using Cell = std::remove_cvref_t<std::invoke_result_t<Read, const Row&>>;
    if constexpr (std::is_arithmetic_v<Cell>) {
      std::vector<Cell> values(rows.size());
      std::ranges::transform(rows, values.begin(), read);
      columns.push_back({name, std::move(values), 1, scaling});
    } else {
      std::vector<float> values(rows.size() * std::tuple_size_v<Cell>);
      auto next = values.begin();
      for (const Row& row : rows) next = std::ranges::copy(std::invoke(read, row), next).out;
      columns.push_back({name, std::move(values), std::tuple_size_v<Cell>, scaling});
    }
  }
};

}  // namespace gpusim
