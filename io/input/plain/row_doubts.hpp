#pragma once

#include <filesystem>

#include "io/input/plain/text_columns.hpp"
#include "io/input/remarks.hpp"

namespace gpusim {

/// Adds a doubt for each line of a text table that may be a particle and is left out, or may be
/// none and is read. The reader must be at its end.
void doubt_rows(const TableReader& reader, const TextColumns& table,
                const std::vector<std::string>& titles, const std::filesystem::path& file,
                Remarks& remarks);

}  // namespace gpusim
