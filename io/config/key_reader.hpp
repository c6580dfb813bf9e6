#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/config/document.hpp"
#include "io/config/range.hpp"

namespace gpusim::config {

/// As in "a number above 0 and at most 1".
std::string describe(Range range);

/// Typed access to a document. A getter returns nothing for a key that was not given, and throws
/// InputError on a wrong type or value. The keys that were asked for are the known ones.
class KeyReader {
 public:
  explicit KeyReader(const Document& document) : document_(&document) {}

  std::optional<bool> flag(const std::string& key);
  std::optional<double> number(const std::string& key, Range range = {});
  std::optional<std::int64_t> whole(const std::string& key, std::int64_t low,
                                    std::int64_t high = std::numeric_limits<std::int64_t>::max());
  std::optional<std::string> text(const std::string& key);
  std::optional<std::filesystem::path> path(const std::string& key);  ///< Absolute.

  /// The index of the value among `names`, whatever its letter case.
  std::optional<std::size_t> choice(const std::string& key, const std::vector<std::string>& names);

  // One value alone counts as a list of one.
  std::vector<double> numbers(const std::string& key, Range range = {});
  std::vector<std::int64_t> wholes(const std::string& key, std::int64_t low, std::int64_t high);
  std::vector<std::string> texts(const std::string& key);
  std::vector<std::filesystem::path> paths(const std::string& key);
  std::vector<std::size_t> choices(const std::string& key, const std::vector<std::string>& names);

  /// x, y, z.
  std::vector<double> vector(const std::string& key);

  /// The value as it was given, for a key that takes several types.
  const Item* item(const std::string& key);

  /// Throws on a key or a table that no getter has asked for, but for those of [external.NAME].
  void reject_unknown() const;

  [[nodiscard]] const Document& document() const { return *document_; }

 private:
  const Entry* find(const std::string& key);
  std::vector<Item> list(const std::string& key);
  [[nodiscard]] double as_number(const std::string& key, const Item& item, Range range) const;
  [[nodiscard]] std::int64_t as_whole(const std::string& key, const Item& item, std::int64_t low,
                                      std::int64_t high) const;
  [[nodiscard]] std::string as_text(const std::string& key, const Item& item) const;
  [[nodiscard]] std::filesystem::path as_path(const std::string& key, std::string given) const;
  [[nodiscard]] std::size_t as_choice(const std::string& key, const Item& item,
                                      const std::vector<std::string>& names) const;
  [[noreturn]] void expected(const std::string& key, std::string_view what, const Item& item) const;

  const Document* document_;
  std::vector<std::string> known_keys_;
};

}  // namespace gpusim::config
