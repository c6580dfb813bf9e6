#pragma once

#include <tuple>
#include <type_traits>

#include "io/config/key.hpp"

// How a row of the key table names its member: at<&GravityConfig::mesh>. The conversions are kept
// out of line, so that each is compiled once for a type and not once for a row.

namespace gpusim::config {

/// The struct of type `Table` in `config`, or null if that optional table is absent.
template <class Table, class AnyConfig>
[[gnu::noinline]] auto* table_in(AnyConfig& config) {
  const auto if_any = [](auto& table) { return table ? &*table : nullptr; };
  using Pointer = std::conditional_t<std::is_const_v<AnyConfig>, const Table*, Table*>;
  return std::get<Pointer>(
      std::tuple(&config, if_any(config.input), if_any(config.generate),
                 config.generate ? if_any(config.generate->merger) : nullptr, &config.box,
                 &config.units, if_any(config.cosmology), &config.particles, &config.gravity,
                 &config.time, &config.pipeline, &config.output, &config.checkpoint, &config.slurm,
                 if_any(config.lightcone), if_any(config.accuracy), if_any(config.zoom)));
}

template <class Field>
[[gnu::noinline]] Value to_value(const Field& field) {
  if constexpr (std::is_same_v<Field, bool> || std::is_same_v<Field, double>) {
    return {field};
  } else if constexpr (std::is_integral_v<Field> || std::is_enum_v<Field>) {
    return {static_cast<std::int64_t>(field)};
  } else if constexpr (std::is_convertible_v<Field, std::string>) {
    return {std::string(field)};
  } else if constexpr (requires { field.has_value(); }) {
    return field ? to_value(*field) : Value();
  } else {
    Value list;
    for (const auto& element : field) list.push_back(to_value(element).front());
    return list;
  }
}

/// `value` is not empty.
template <class Field>
[[gnu::noinline]] void assign(Field& field, const Value& value) {
  if constexpr (std::is_same_v<Field, bool> || std::is_same_v<Field, double>) {
    field = std::get<Field>(value.front());
  } else if constexpr (std::is_integral_v<Field> || std::is_enum_v<Field>) {
    field = static_cast<Field>(std::get<std::int64_t>(value.front()));
  } else if constexpr (std::is_convertible_v<Field, std::string>) {
    field = std::get<std::string>(value.front());
  } else if constexpr (requires { field.has_value(); }) {
    assign(field.emplace(), value);
  } else {
    field.clear();
    for (const Scalar& element : value) assign(field.emplace_back(), {element});
  }
}

template <class Table, class Field>
Table table_of(Field Table::*);

template <class Table>
bool has_table(const Config& config) {
  return table_in<Table>(config) != nullptr;
}

template <auto field, class Table = decltype(table_of(field))>
inline constexpr Member at{
    [](const Config& config, const Key&) { return to_value(table_in<Table>(config)->*field); },
    [](Config& config, const Key&, const Value& value) {
      assign(table_in<Table>(config)->*field, value);
    },
    has_table<Table>};

/// Of a part of a galaxy: in_part<&GenerateConfig::halo, &SpheroidConfig::mass>.
template <auto part, auto field>
inline constexpr Member in_part{
    [](const Config& config, const Key&) { return to_value(*(*config.generate.*part).*field); },
    [](Config& config, const Key&, const Value& value) {
      assign(*(*config.generate.*part).*field, value);
    },
    [](const Config& config) { return config.generate && *config.generate.*part; }};

}  // namespace gpusim::config
