#include <algorithm>
#include <cctype>
#include <sstream>

#include "io/config/config.hpp"
#include "io/config/external_keys.hpp"
#include "io/config/key_table.hpp"
#include "io/config/raw_bytes.hpp"
#include "io/config/words.hpp"

// As a shared library, toml++ writes 0.3 as 0.29999999999999999. So its writer is compiled here
// with std::to_chars, in a namespace of its own that keeps it apart from the library's.
#undef TOML_HEADER_ONLY
#undef TOML_SHARED_LIB
#define TOML_ENABLE_PARSER 0
#define TOML_FLOAT_CHARCONV 1
#define toml gpusim_toml
#include <toml++/toml.h>

namespace gpusim {
namespace {

void write_key(std::ostream& text, const config::Key& key, const config::Value& value) {
  auto flags = toml::format_flags::allow_unicode_strings;
  toml::array list;
  for (const config::Scalar& one : value) {
    if (const auto* flag = std::get_if<bool>(&one)) list.push_back(*flag);
    if (const auto* whole = std::get_if<std::int64_t>(&one)) list.push_back(*whole);
    if (const auto* real = std::get_if<double>(&one)) list.push_back(*real);
    if (const auto* bytes = std::get_if<std::string>(&one)) {
      const std::string escaped = config::escape_raw_bytes(*bytes);
      if (escaped != *bytes) flags = toml::format_flags::none;  // Only \uF7xx reads as a byte.
      list.push_back(escaped);
    }
  }
  const toml::node& node = key.is_bracketed(value) ? list : list.front();
  text << key.name << " = " << toml::toml_formatter(node, flags) << '\n';
}

/// The name in [external.NAME] may be any text.
std::string heading(std::string_view table) {
  const std::size_t start = table.find('.') + 1;
  const std::string_view name = table.substr(start);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  if (!name.empty() && std::ranges::all_of(name, is_plain)) return std::string(table);
  return std::string(table.substr(0, start)) + config::escape_raw_bytes(config::in_quotes(name));
}

}  // namespace

// Key by key, since a toml::table would sort them by name.
std::string to_toml(const Config& config) {
  const PipelineChoices choices = config::own_choices(config);
  std::ostringstream text;
  std::string_view table;
  std::vector<config::Key> keys = config::key_table(choices);
  const std::vector<config::Key> externals = config::external_keys(config);
  keys.insert(std::ranges::find(keys, "time", &config::Key::table), externals.begin(),
              externals.end());
  for (const config::Key& key : keys) {
    if (key.writing == config::Written::never) continue;
    const config::Value value = key.value_in(config);
    const bool has_line = !value.empty() || key.is_bracketed(value);
    // Even an empty [cosmology] makes the run comoving.
    if (key.table != table && (has_line || (key.table == "cosmology" && config.cosmology))) {
      text << (table.empty() ? "[" : "\n[") << heading(key.table) << "]\n";
      table = key.table;
    }
    if (has_line) write_key(text, key, value);
  }
  return text.str();
}

}  // namespace gpusim
