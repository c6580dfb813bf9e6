#include "io/config/key.hpp"

#include <fmt/format.h>

#include "io/config/key_table.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

Value with_names(const Accepts& accepts, Value value) {
  if (accepts.type != KeyType::choice) return value;
  for (Scalar& one : value) one = accepts.choices->at(std::get<std::int64_t>(one) - accepts.low);
  return value;
}

std::string spelled(const Scalar& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  return in_quotes(std::get<std::string>(value));
}

}  // namespace

std::string Key::full_name() const { return std::string(table).append(".").append(name); }

bool Key::applies_to(const Config& config) const {
  return (member.exists == nullptr || member.exists(config)) &&
         (condition == nullptr || condition(config));
}

bool Key::is_chosen_in(const Config& config) const {
  return config.gives(full_name()) && value_in(config) != Value{"auto"};
}

bool Key::has_constant_default() const {
  static const Config defaults = with_every_table();
  if (!default_words.empty()) return false;
  const Value value = with_names(accepts, member.get(defaults, *this));
  return value.empty() ? default_number || accepts.is_list : value != Value{"auto"};
}

Value Key::stated_default(const Config& config) const {
  const std::optional<double> number =
      default_rule != nullptr ? default_rule(config) : default_number;
  if (!number) return {};
  Value value(1);
  if (accepts.type == KeyType::boolean) {
    value[0] = *number != 0;
  } else if (accepts.type == KeyType::integer || accepts.type == KeyType::choice) {
    value[0] = static_cast<std::int64_t>(*number);
  } else {
    value[0] = *number;
  }
  return value;
}

Value Key::value_in(const Config& config) const {
  return applies_to(config) ? with_names(accepts, member.get(config, *this)) : Value();
}

Value Key::value_or_default_in(const Config& config) const {
  Value value = value_in(config);
  if (value.empty() && applies_to(config)) value = with_names(accepts, stated_default(config));
  return value;
}

bool Key::is_bracketed(const Value& value) const {
  if (value.empty()) return accepts.is_list && default_words.empty();
  return accepts.is_list && (value.size() > 1 || writing != Written::one_without_brackets);
}

std::string Key::spelling(const Value& value) const {
  std::string text;
  for (const Scalar& one : value) text += (text.empty() ? "" : ", ") + spelled(one);
  if (is_bracketed(value)) return '[' + text + ']';
  return value.empty() ? "not set" : text;
}

}  // namespace gpusim::config
