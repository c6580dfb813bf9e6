#include <algorithm>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "io/config/external_keys.hpp"
#include "io/config/key_table.hpp"
#include "sim/drivers/commands/commands.hpp"
#include "sim/gravity/pipeline.hpp"

namespace gpusim {
namespace {

using config::Accepts;
using config::Key;
using config::KeyType;
using Json = nlohmann::ordered_json;

/// In the order of KeyType.
const config::Names type_names{"boolean", "integer", "number",   "text",
                               "path",    "choice",  "duration", "unit"};

bool has_upper_limit(const Accepts& integer) {
  return integer.high < std::numeric_limits<std::int64_t>::max();
}

std::string describe_one(const Accepts& accepts) {
  switch (accepts.type) {
    case KeyType::boolean:
      return "true or false";
    case KeyType::integer:
      return fmt::format("a whole number from {}", accepts.low) +
             (has_upper_limit(accepts) ? fmt::format(" to {}", accepts.high) : "");
    case KeyType::number:
      return config::describe(accepts.range);
    case KeyType::text:
      return "text";
    case KeyType::path:
      return "a path";
    case KeyType::choice:
      return fmt::format("{}", fmt::join(*accepts.choices, " | "));
    case KeyType::duration:
      return R"(minutes, or a time such as "23:50:00")";
    case KeyType::unit:
      return "a unit";
  }
  return {};
}

/// Empty where only words can say it.
config::Value default_value(Key key) {
  key.condition = nullptr;
  if (!key.default_words.empty()) return {};
  return key.value_or_default_in(config::with_every_table());
}

std::string default_text(const Key& key) {
  if (!key.default_words.empty()) return std::string(key.default_words);
  const config::Value value = default_value(key);
  return value.empty() ? "none" : key.spelling(value);
}

Json default_json(const Key& key) {
  if (!key.default_words.empty()) return nullptr;
  Json list = Json::array();
  for (const config::Scalar& one : default_value(key)) {
    if (const auto* flag = std::get_if<bool>(&one)) list.push_back(*flag);
    if (const auto* whole = std::get_if<std::int64_t>(&one)) list.push_back(*whole);
    if (const auto* real = std::get_if<double>(&one)) list.push_back(*real);
    if (const auto* text = std::get_if<std::string>(&one)) list.push_back(*text);
  }
  if (key.accepts.is_list) return list;
  return list.empty() ? Json() : list.front();
}

Json range_json(const Accepts& accepts) {
  Json range;
  if (accepts.type == KeyType::integer) {
    range["at_least"] = accepts.low;
    if (has_upper_limit(accepts)) range["at_most"] = accepts.high;
  }
  const auto [low, high, includes_low] = accepts.range;
  if (low > -config::Range::unbounded) range[includes_low ? "at_least" : "above"] = low;
  if (high < config::Range::unbounded) range["at_most"] = high;
  return range;
}

Json key_json(const Key& key) {
  Json json;
  json["name"] = key.full_name();
  json["type"] = config::name_in(type_names, key.accepts.type);
  json["list"] = key.accepts.is_list;
  json["range"] = range_json(key.accepts);
  json["choices"] = key.accepts.choices != nullptr ? Json(*key.accepts.choices) : Json();
  json["default"] = default_json(key);
  json["default_text"] = default_text(key);
  json["help"] = key.help;
  json["may_change_on_resume"] = key.may_change_on_resume;
  return json;
}

}  // namespace

void keys_command(bool as_json, std::ostream& out) {
  const PipelineChoices choices = pipeline_choices();
  std::vector<Key> keys = config::key_table(choices);
  std::ranges::copy(config::external_keys(), std::back_inserter(keys));
  if (as_json) {
    Json json;
    json["schema"] = 1;
    for (const Key& key : keys) json["keys"].push_back(key_json(key));
    out << json.dump(2) << '\n';
    return;
  }
  for (const Key& key : keys) {
    out << fmt::format("{}{}\n    {}\n    takes {}{}\n    default: {}\n", key.full_name(),
                       key.may_change_on_resume ? " *" : "", key.help,
                       key.accepts.is_list ? "a list, each " : "", describe_one(key.accepts),
                       default_text(key));
  }
  out << "\n* a resume may change it\n";
}

}  // namespace gpusim
