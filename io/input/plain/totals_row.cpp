#include "io/input/plain/totals_row.hpp"

#include <algorithm>
#include <cmath>

#include "io/text/words.hpp"

namespace gpusim {

void TotalsRow::Sum::add(double value) {
  total += value;
  largest = std::max(largest, std::abs(value));
  terms += value != 0 ? 1 : 0;
}

bool TotalsRow::Sum::equals(double value) const {
  return std::abs(value - total) <= 5e-3 * (largest + std::abs(total));
}

void TotalsRow::add_column(const Sum& above, double last) {
  all_agree_ &= above.equals(last);
  telling_ += above.terms > 1 && !above.equals(0) ? 1 : 0;
}

bool TotalsRow::is_likely(std::int64_t rows, std::string_view label) const {
  const std::string name = plain_name(label);
  if (rows > 2 && (name.starts_with("total") || name.ends_with("total") ||
                   is_one_of(name, {"mean", "average", "median"})))
    return true;
  // A body amid a few symmetric ones equals their sums, and may weigh as much as they all do.
  constexpr std::int64_t few = 16;
  const bool is_set_apart = label.empty() || is_one_of(name, {"all", "sum", "sums"});
  return all_agree_ && telling_ >= (is_set_apart || rows > few ? 1 : 2);
}

}  // namespace gpusim
