#include "io/input/storage/tiles.hpp"

#include <algorithm>
#include <atomic>
#include <exception>

namespace gpusim {

void for_each_tile(std::int64_t first, std::int64_t count, bool parallel,
                   const std::function<void(std::int64_t, std::int64_t)>& body) {
  const std::int64_t end = first + count;
  std::atomic<std::int64_t> failed_at = end;
  std::exception_ptr failure;
  // A static schedule gives each thread one run of the file, which keeps read-ahead working.
#pragma omp parallel for schedule(static) if (parallel && count > tile_rows)
  for (std::int64_t row = first; row < end; row += tile_rows) {
    if (row > failed_at) continue;
    try {
      body(row, std::min(tile_rows, end - row));
    } catch (...) {
#pragma omp critical(gpusim_tile_failure)
      if (row < failed_at) {
        failed_at = row;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace gpusim
