#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/input/particle_file.hpp"
#include "io/input/plain/field_names.hpp"

namespace gpusim {

/// Named arrays of one length, in a format that fixes no names. Faults throw InputError.
class ColumnSource {
 public:
  virtual ~ColumnSource() = default;

  Table table;
  std::string where;  ///< To begin a message.

  /// Whether an entry must be a vector for each particle, and cannot be a column.
  [[nodiscard]] virtual bool is_vector(const TableEntry& entry) const = 0;
  /// The entry that the config calls `name`.
  [[nodiscard]] virtual std::optional<TableEntry> find(const std::string& name) const = 0;

  // These carry the unit that the file states.
  [[nodiscard]] virtual NumberArray column(const TableEntry& entry, PlainField field) const = 0;
  [[nodiscard]] virtual VectorArrays vectors(const TableEntry& entry, PlainField field) const = 0;
  /// One mass for all, kept outside the table, as an array of one row.
  virtual std::optional<NumberArray> common_mass(Remarks& /*remarks*/) const {
    return std::nullopt;
  }

  /// An array outside the table that might hold `field`.
  [[nodiscard]] virtual std::optional<std::string> find_stray(PlainField /*field*/,
                                                              std::int64_t /*rows*/) const {
    return std::nullopt;
  }
};

/// Assigns the entries to the fields of the particles, by their names or as `input` says.
ParticleFile assign_columns(const ColumnSource& source, const std::filesystem::path& file,
                            const InputConfig& input, Remarks& remarks);

}  // namespace gpusim
