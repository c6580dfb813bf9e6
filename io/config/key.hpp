#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/config/config.hpp"
#include "io/config/key_reader.hpp"
#include "io/config/value_names.hpp"

namespace gpusim::config {

/// What a key holds: nothing if it is not set, one scalar, or a list's. A choice is its number.
using Value = std::vector<Scalar>;

struct Key;

/// Where a key's value lies in a Config. See key_members.hpp.
struct Member {
  Value (*get)(const Config&, const Key&);
  void (*set)(Config&, const Key&, const Value&);
  bool (*exists)(const Config&) = nullptr;  ///< For a member of an optional table.
};

enum class KeyType { boolean, integer, number, text, path, choice, duration, unit };

/// The values that a key takes.
struct Accepts {
  using Reader = Value (*)(KeyReader&, const Key&, const Config& so_far);

  KeyType type;
  Range range{};                   ///< Of a number.
  std::int64_t low = 0;            ///< Of an integer; of a choice, the first one's number.
  std::int64_t high = 0;           ///< Of an integer.
  const Names* choices = nullptr;  ///< In the order of the member's enumerators.
  bool is_list = false;
  Reader reader = nullptr;  ///< Where the type does not say it all. See special_keys.hpp.

  static constexpr Accepts number(Range range = {}) { return {KeyType::number, range}; }
  static constexpr Accepts integer(std::int64_t low,
                                   std::int64_t high = std::numeric_limits<std::int64_t>::max()) {
    return {KeyType::integer, {}, low, high};
  }
  static constexpr Accepts one_of(const Names& names, std::int64_t first = 0) {
    return {KeyType::choice, {}, first, 0, &names};
  }
  [[nodiscard]] constexpr Accepts list() const {
    return {type, range, low, high, choices, true, reader};
  }
  [[nodiscard]] constexpr Accepts read_by(Reader own) const {
    return {type, range, low, high, choices, is_list, own};
  }
};

/// When and how to_toml() writes a key.
enum class Written { always, one_without_brackets, never };

/// A row of the key table. Its default is its member's initial value, unless it says otherwise.
struct Key {
  using Condition = bool (*)(const Config&);
  using Rule = double (*)(const Config&);

  std::string_view table;
  std::string_view name;
  Member member;
  Accepts accepts;
  std::string_view help;
  bool may_change_on_resume = false;
  Condition condition = nullptr;
  std::optional<double> default_number{};
  Rule default_rule = nullptr;
  std::string_view default_words{};
  Written writing = Written::always;
  Condition is_derived = nullptr;

  constexpr Key(std::string_view table_and_name, Member where, Accepts what, std::string_view line)
      : table(table_and_name.substr(0, table_and_name.find('.'))),
        name(table_and_name.substr(table.size() + 1)),
        member(where),
        accepts(what),
        help(line) {}

  template <class Field>
  [[nodiscard]] constexpr Key with(Field Key::*field, Field value) const {
    Key changed = *this;
    changed.*field = value;
    return changed;
  }

  [[nodiscard]] constexpr Key may_change() const { return with(&Key::may_change_on_resume, true); }

  /// Where `test` holds, the run works the value out from its input, and a resume compares that.
  [[nodiscard]] constexpr Key derived_if(Condition test) const {
    return with(&Key::is_derived, test);
  }

  /// Elsewhere the key is checked, but neither kept, written nor compared. `test` sees the rows
  /// above this one.
  [[nodiscard]] constexpr Key only_if(Condition test) const { return with(&Key::condition, test); }

  /// For an optional member, which stays empty: what its user takes then.
  [[nodiscard]] constexpr Key by_default(double number) const {
    return with(&Key::default_number, std::optional(number));
  }

  /// A default that depends on the problem. With a `rule`, it follows from the rows above; an
  /// optional member still stays empty.
  [[nodiscard]] constexpr Key by_default(std::string_view words, Rule rule = nullptr) const {
    return with(&Key::default_words, words).with(&Key::default_rule, rule);
  }

  [[nodiscard]] constexpr Key written(Written how) const { return with(&Key::writing, how); }

  /// "table.name"
  [[nodiscard]] std::string full_name() const;

  [[nodiscard]] bool applies_to(const Config& config) const;

  /// Whether `config` gives the key, and as something other than "auto".
  [[nodiscard]] bool is_chosen_in(const Config& config) const;

  /// Whether the default is one value, whatever the problem.
  [[nodiscard]] bool has_constant_default() const;

  /// By `default_number` or `default_rule`; empty without them.
  [[nodiscard]] Value stated_default(const Config& config) const;

  /// As it is written, with a choice by its name. Empty where the key does not apply.
  [[nodiscard]] Value value_in(const Config& config) const;

  /// The same, with the default where the member is empty.
  [[nodiscard]] Value value_or_default_in(const Config& config) const;

  /// Whether `value` stands in brackets. An empty list does, unless it stands for a default.
  [[nodiscard]] bool is_bracketed(const Value& value) const;

  /// For messages.
  [[nodiscard]] std::string spelling(const Value& value) const;
};

}  // namespace gpusim::config
