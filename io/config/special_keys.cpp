#include "io/config/special_keys.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "io/config/key_members.hpp"
#include "io/config/unit_names.hpp"
#include "io/text/words.hpp"

namespace gpusim::config {
namespace {

constexpr double most_minutes = 1e7;
constexpr std::int64_t format_version = 1;

/// In the order of field_names.
constexpr std::array field_flags{&OutputConfig::acceleration, &OutputConfig::potential,
                                 &OutputConfig::density, &OutputConfig::bound};

template <class One>
Value as_value(const std::optional<One>& given) {
  return given ? Value{*given} : Value();
}

template <class One>
Value as_value(const std::vector<One>& given) {
  return Value(given.begin(), given.end());
}

/// Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
std::optional<double> parse_minutes(std::string_view text) {
  if (text.find_first_not_of("0123456789.:-") != std::string_view::npos) return std::nullopt;
  const auto colons = std::count(text.begin(), text.end(), ':');
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  const std::optional<double> days = has_days ? parse_number(text.substr(0, dash)) : 0.0;
  if (has_days) text.remove_prefix(dash + 1);
  if (!days || colons > 2) return std::nullopt;

  double seconds = *days * 86400;
  double unit = has_days || colons == 2 ? 3600 : 60;
  for (int field = 0; field <= colons; ++field, unit /= 60) {
    const std::optional<double> value = parse_number(text.substr(0, text.find(':')));
    if (!value || *value < 0) return std::nullopt;
    seconds += *value * unit;
    text.remove_prefix(text.find(':') + 1);
  }
  return seconds / 60;
}

std::optional<double> read_minutes(KeyReader& keys, const std::string& key) {
  const Item* item = keys.item(key);
  if (item == nullptr) return std::nullopt;
  std::optional<double> minutes;
  if (const auto* whole = std::get_if<std::int64_t>(&item->value)) minutes = *whole;
  if (const auto* real = std::get_if<double>(&item->value)) minutes = *real;
  if (const auto* text = std::get_if<std::string>(&item->value)) minutes = parse_minutes(*text);
  if (item->bare && !minutes) minutes = parse_minutes(item->spelling);
  if (!minutes || !(*minutes >= 0 && *minutes <= most_minutes)) {
    keys.document().fail(
        key, fmt::format(R"(expected minutes, or in quotes "23:50:00" or "2-12:00:00", not {})",
                         item->spelling));
  }
  return minutes;
}

Value read_choices(KeyReader& keys, const std::string& key, const Accepts& accepts) {
  Value value;
  const auto add = [&](std::size_t index) {
    value.emplace_back(accepts.low + static_cast<std::int64_t>(index));
  };
  if (accepts.is_list) {
    for (const std::size_t index : keys.choices(key, *accepts.choices)) add(index);
  } else if (const auto index = keys.choice(key, *accepts.choices)) {
    add(*index);
  }
  return value;
}

Dimension dimension_of(const Key& key) {
  if (key.name == "length") return Dimension::length;
  return key.name == "mass" ? Dimension::mass : Dimension::velocity;
}

Value ascending(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  times.erase(std::unique(times.begin(), times.end()), times.end());
  return as_value(times);
}

}  // namespace

Value read_by_type(KeyReader& keys, const Key& key, const Config& /*so_far*/) {
  const std::string name = key.full_name();
  const Accepts& accepts = key.accepts;
  switch (accepts.type) {
    case KeyType::boolean:
      return as_value(keys.flag(name));
    case KeyType::integer:
      return accepts.is_list ? as_value(keys.wholes(name, accepts.low, accepts.high))
                             : as_value(keys.whole(name, accepts.low, accepts.high));
    case KeyType::number:
      return accepts.is_list ? as_value(keys.numbers(name, accepts.range))
                             : as_value(keys.number(name, accepts.range));
    case KeyType::text:
      return accepts.is_list ? as_value(keys.texts(name)) : as_value(keys.text(name));
    case KeyType::path:
      return accepts.is_list ? to_value(keys.paths(name)) : to_value(keys.path(name));
    case KeyType::choice:
      return read_choices(keys, name, accepts);
    case KeyType::duration:
      return as_value(read_minutes(keys, name));
    case KeyType::unit:
      return as_value(read_unit(keys, name, dimension_of(key)));
  }
  return {};
}

Value read_format_version(KeyReader& keys, const Key& key, const Config& /*so_far*/) {
  const auto version = keys.whole(key.full_name(), key.accepts.low, key.accepts.high);
  if (version > format_version) {
    keys.document().fail(key.full_name(),
                         fmt::format("it is {}, and this gpusim reads up to {}; use a newer one",
                                     *version, format_version));
  }
  return {};
}

Value read_even(KeyReader& keys, const Key& key, const Config& /*so_far*/) {
  const auto side = keys.whole(key.full_name(), key.accepts.low, key.accepts.high);
  if (side && *side % 2 != 0) {
    keys.document().fail(key.full_name(), fmt::format("expected an even number, not {}", *side));
  }
  return as_value(side);
}

Value read_dataset_names(KeyReader& keys, const Key& key, const Config& so_far) {
  Value names = read_by_type(keys, key, so_far);
  if (names.size() == 2 || names.size() > 3) {
    keys.document().fail(key.full_name(),
                         "expected the name of one N x 3 dataset, or of three columns");
  }
  return names;
}

Value read_vector(KeyReader& keys, const Key& key, const Config& /*so_far*/) {
  return as_value(keys.vector(key.full_name()));
}

Value read_spectrum(KeyReader& keys, const Key& key, const Config& so_far) {
  const auto name = keys.text(key.full_name());
  if (!name || lower_case(trimmed(*name)) == built_in_spectrum) return {};
  return read_by_type(keys, key, so_far);
}

Value read_output_times(KeyReader& keys, const Key& key, const Config& /*so_far*/) {
  return ascending(keys.numbers(key.full_name(), key.accepts.range));
}

Value read_redshifts(KeyReader& keys, const Key& key, const Config& so_far) {
  std::vector<double> times = keys.numbers(key.full_name(), key.accepts.range);
  if (!times.empty() && !so_far.output.times.empty()) {
    keys.document().fail(key.full_name(), "give either this or output.times, not both");
  }
  for (double& time : times) time = 1 / (1 + time);
  return ascending(times);
}

/// A line of a batch script has no way to hold a line break.
Value read_slurm_name(KeyReader& keys, const Key& key, const Config& /*so_far*/) {
  const std::optional<std::string> name = keys.text(key.full_name());
  if (name && std::ranges::any_of(*name, [](unsigned char c) { return c < ' '; })) {
    keys.document().fail(key.full_name(), "expected a name without control characters");
  }
  return as_value(name);
}

Value read_slurm_time(KeyReader& keys, const Key& key, const Config& /*so_far*/) {
  const std::optional<double> minutes = read_minutes(keys, key.full_name());
  if (!minutes) return {};
  if (*minutes == 0) keys.document().fail(key.full_name(), "expected a time above 0");
  return {static_cast<std::int64_t>(std::ceil(*minutes))};
}

Value read_warning_seconds(KeyReader& keys, const Key& key, const Config& so_far) {
  return as_value(keys.whole(key.full_name(), key.accepts.low,
                             std::min(60 * so_far.slurm.minutes - 1, key.accepts.high)));
}

Value get_format_version(const Config& /*config*/, const Key& /*key*/) { return {format_version}; }

Value get_spectrum(const Config& config, const Key& /*key*/) {
  return {config.generate->spectrum_table.value_or(built_in_spectrum).string()};
}

void set_spectrum(Config& config, const Key& /*key*/, const Value& name) {
  const auto& table = std::get<std::string>(name.front());
  if (table != built_in_spectrum) config.generate->spectrum_table = table;
}

Value get_nothing(const Config& /*config*/, const Key& /*key*/) { return {}; }

void set_redshifts(Config& config, const Key& /*key*/, const Value& times) {
  config.output.times_from_redshifts = true;
  for (const Scalar& time : times) config.output.times.push_back(std::get<double>(time));
}

Value get_fields(const Config& config, const Key& /*key*/) {
  Value fields;
  for (std::int64_t field = 0; field < std::ssize(field_flags); ++field) {
    const auto flag = field_flags[field];  // output.bound is a key of its own.
    if (config.output.*flag && flag != &OutputConfig::bound) fields.emplace_back(field);
  }
  return fields;
}

void set_fields(Config& config, const Key& /*key*/, const Value& fields) {
  for (const Scalar& field : fields) {
    config.output.*field_flags.at(std::get<std::int64_t>(field)) = true;
  }
}

Value get_variant(const Config& config, const Key& key) {
  const auto variant = config.pipeline.variants.find(std::string(key.name));
  if (variant == config.pipeline.variants.end()) return {};
  const Names& names = *key.accepts.choices;
  return {std::int64_t{std::ranges::find(names, variant->second) - names.begin()}};
}

void set_variant(Config& config, const Key& key, const Value& variant) {
  config.pipeline.variants[std::string(key.name)] =
      key.accepts.choices->at(std::get<std::int64_t>(variant.front()));
}

}  // namespace gpusim::config
