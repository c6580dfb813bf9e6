#pragma once

#include <optional>
#include <vector>

#include <nlohmann/json.hpp>

#include "io/checkpoint/entries_fwd.hpp"
#include "io/output/even_sample.hpp"

// A checkpoint's state is a tree of named entries. A struct becomes one through GPUSIM_ENTRIES,
// which lists its fields once for both ways. A field that a checkpoint lacks keeps its
// default, so a new one needs no new version.

#define GPUSIM_ENTRIES NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT

namespace gpusim {

/// Reads one entry into `value`, which stays as it is where there is none.
template <class T>
void load_entry(const Entries& entries, const char* name, T& value) {
  if (entries.contains(name)) entries[name].get_to(value);
}

template <class T>
void to_json(Entries& entries, const EvenSample<T>& sample) {
  entries = {{"most", sample.most},
             {"seen", sample.seen},
             {"stride", sample.stride},
             {"thinned", sample.thinned},
             {"items", sample.items()}};
}

/// Also from a plain list of all the items.
template <class T>
void from_json(const Entries& entries, EvenSample<T>& sample) {
  if (entries.is_array()) {
    sample = {sample.most};
    for (const Entries& item : entries) sample.add(item.get<T>());
    return;
  }
  sample = {entries.at("most"), entries.at("seen"), entries.at("stride"), entries.at("thinned"),
            entries.at("items").get<std::vector<T>>()};
  if (sample.empty() || (sample.seen - 1) % sample.stride == 0) return;
  sample.unkept = sample.kept.back();
  sample.kept.pop_back();
}

/// What a sample holds, in either form.
template <class T>
std::vector<T> load_items(const Entries& entries, const char* name) {
  if (!entries.contains(name)) return {};
  return (entries[name].is_array() ? entries[name] : entries[name].at("items"))
      .get<std::vector<T>>();
}

}  // namespace gpusim

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& entry, const std::optional<T>& value) {
    entry = value ? json(*value) : json();
  }
  static void from_json(const json& entry, std::optional<T>& value) {
    value = entry.is_null() ? std::nullopt : std::optional<T>(entry.get<T>());
  }
};
