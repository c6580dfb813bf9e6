#pragma once

#include <cstdint>
#include <string_view>

namespace gpusim {

/// Compares the last row of a table with the sums of the rows above it, a column at a time.
class TotalsRow {
 public:
  /// What the rows above the last hold in one column.
  struct Sum {
    double total = 0;
    double largest = 0;      ///< Of the absolute values.
    std::int64_t terms = 0;  ///< Those that are not 0.

    void add(double value);
    /// To within the rounding of numbers in a text.
    [[nodiscard]] bool equals(double value) const;
  };

  void add_column(const Sum& above, double last);
  /// `label` is the last row's first cell.
  [[nodiscard]] bool is_likely(std::int64_t rows, std::string_view label) const;

 private:
  bool all_agree_ = true;
  int telling_ = 0;  ///< Columns whose sum is neither 0 nor one row's value.
};

}  // namespace gpusim
