#include "io/input/plain/type_column.hpp"

#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/storage/array_reader.hpp"
#include "io/input/storage/tiles.hpp"

namespace gpusim {

std::vector<TypeRange> type_ranges(const NumberArray& column, std::int64_t count) {
  if (column.rows != count)
    refuse("{}: {} rows for {} particles", column.where, column.rows, count);
  const auto reader = open_reader(column);
  std::vector<TypeRange> types;
  for_each_tile(0, count, false, [&](std::int64_t first, std::int64_t rows) {
    for (const double type : read_tile<double>(*reader, first, rows)) {
      if (types.empty() || type != types.back().type) {
        if (!(type >= 0 && type <= 255 && type == std::floor(type)))
          refuse("{}: the type {} is no whole number from 0 to 255", column.where, type);
        if (!types.empty() && type < types.back().type)
          refuse("{}: the types must ascend, so sort the rows by type", column.where);
        types.push_back({static_cast<int>(type), 0});
      }
      ++types.back().count;
    }
  });
  return types;
}

}  // namespace gpusim
