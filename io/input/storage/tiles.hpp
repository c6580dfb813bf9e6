#pragma once

#include <cstdint>
#include <functional>

namespace gpusim {

/// Few enough rows to stay in a core's cache between reading and converting them.
inline constexpr std::int64_t tile_rows = 16384;

/// Calls body(first, rows) for tiles that cover `count` rows from `first`: on all threads if
/// `parallel`, else in order. Of the tiles that throw, the earliest one's exception is passed on.
void for_each_tile(std::int64_t first, std::int64_t count, bool parallel,
                   const std::function<void(std::int64_t, std::int64_t)>& body);

}  // namespace gpusim
