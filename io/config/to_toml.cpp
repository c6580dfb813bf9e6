#include <algorithm>
#include <cctype>
#include <charconv>
#include <sstream>

#include <toml++/toml.h>

#include "io/config/config.hpp"
#include "io/config/external_keys.hpp"
#include "io/config/key_table.hpp"
#include "io/text/words.hpp"

namespace gpusim {
namespace {

void write_scalar(std::ostream& text, const config::Scalar& value) {
  if (const auto* flag = std::get_if<bool>(&value)) text << (*flag ? "true" : "false");
  if (const auto* whole = std::get_if<std::int64_t>(&value)) text << std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value)) {
    // toml++ would write 0.3 as 0.29999999999999999.
    char buffer[32];
    const std::string digits(buffer, std::to_chars(buffer, std::end(buffer), *real).ptr);
    text << digits << (digits.find_first_of(".en") == std::string::npos ? ".0" : "");
  }
  if (const auto* words = std::get_if<std::string>(&value)) {
    text << toml::toml_formatter(toml::value<std::string>(*words),
                                 toml::format_flags::allow_unicode_strings);
  }
}

void write_key(std::ostream& text, const config::Key& key, const config::Value& value) {
  const bool is_list = key.is_bracketed(value);
  text << key.name << (is_list ? " = [" : " =");
  for (std::size_t i = 0; i < value.size(); ++i)
    write_scalar(text << (i == 0 ? " " : ", "), value[i]);
  if (is_list) text << (value.empty() ? "]" : " ]");
  text << '\n';
}

/// The name in [external.NAME] may be any text.
std::string heading(std::string_view table) {
  const std::size_t start = table.find('.') + 1;
  const std::string_view name = table.substr(start);
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  if (!name.empty() && std::ranges::all_of(name, is_plain)) return std::string(table);
  return std::string(table.substr(0, start)) + in_quotes(name);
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
    if (key.writing == config::Written::never || !key.applies_to(config)) continue;
    const config::Value value = key.value_or_default_in(config);
    if (value.empty() && !key.is_bracketed(value)) continue;
    if (key.table != table) {
      text << (table.empty() ? "[" : "\n[") << heading(key.table) << "]\n";
      table = key.table;
    }
    write_key(text, key, value);
  }
  return text.str();
}

}  // namespace gpusim
