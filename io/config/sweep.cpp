#include "io/config/sweep.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "io/config/consistency.hpp"
#include "io/config/external_keys.hpp"
#include "io/config/key_reader.hpp"
#include "io/config/key_table.hpp"
#include "io/config/limits.hpp"
#include "io/config/member_list.hpp"
#include "io/config/read_keys.hpp"
#include "io/error.hpp"

namespace gpusim {
namespace {

constexpr std::string_view kListKey = "members";

bool is_same_for_all(const std::string& key) {
  return key == "output.dir" || key.starts_with("slurm.");
}

config::Entry entry_of(const config::Item& item, const std::string& origin,
                       const std::filesystem::path& folder) {
  return {item.inner.value_or(std::vector<config::Item>(1, item)), item.inner.has_value(), origin,
          folder};
}

std::string readable(const config::Item& item) {
  if (const auto* text = std::get_if<std::string>(&item.value)) return *text;
  if (!item.inner) return item.spelling;
  std::string list;
  for (const config::Item& element : *item.inner) {
    list += (list.empty() ? "" : ", ") + readable(element);
  }
  return '[' + list + ']';
}

}  // namespace

std::vector<config::SweptKey> config::take_sweep(Document& document) {
  constexpr std::string_view prefix = "sweep.";
  std::vector<SweptKey> swept;
  for (const auto& [name, entry] : document.entries) {
    if (name == "sweep") document.fail(name, "expected a table, headed [sweep]");
    if (!name.starts_with(prefix)) continue;
    const std::string key = name.substr(prefix.size());
    if (key != kListKey && (!entry.is_list || entry.items.empty())) {
      document.fail(name, "expected a list of values, as in [1, 2, 3]");
    }
    if (is_same_for_all(key)) document.fail(name, "this key is the same for all members");
    swept.push_back({key, entry});
  }
  std::erase_if(document.entries, [&](const auto& pair) { return pair.first.starts_with(prefix); });
  document.tables.erase("sweep");
  std::ranges::stable_sort(swept, {}, [](const SweptKey& key) { return key.values.place; });
  return swept;
}

Sweep::Sweep(const ChoicesWith& choices, const std::filesystem::path& file,
             const std::vector<std::string>& overrides, bool may_be_one_run, bool is_for_one_member)
    : file_(file),
      overrides_(overrides),
      base_(config::read_document(file, overrides)),
      choices_(choices_for(base_, choices)),
      source_files_{std::filesystem::absolute(file)} {
  for (const config::SweptKey& swept : config::take_sweep(base_)) add_axis(swept);
  if (axes_.empty() && !may_be_one_run) {
    base_.fail("sweep", R"(missing; it lists values, as in "generate.seed" = [1, 2, 3])");
  }
  const Config first = config::read_keys(document(0), choices_);
  folder_ = first.output.dir;
  if (is_for_one_member) return;
  check_values();
  slurm_ = first.slurm;
  if (!base_.entries.contains("slurm.gpus")) slurm_.gpus = may_use_gpu_ ? 1 : 0;
  require_a_sound_member();
}

void Sweep::add_axis(const config::SweptKey& swept) {
  const auto& [name, values] = swept;
  const bool is_list = name == kListKey;
  config::SweepAxis axis{{name}, {}, values.folder};
  if (!is_list) {
    for (const config::Item& item : values.items) axis.rows.push_back({{item}, values.origin});
  } else if (values.is_list || values.items.front().fields) {
    axis = config::members_in_config(values);
  } else {
    const config::Document alone{base_.name, {}, {{"sweep.members", values}}, {}};
    source_files_.push_back(*config::KeyReader(alone).path("sweep.members"));
    std::vector<config::Key> externals;
    for (const auto& [table, origin] : base_.tables) {
      if (table.starts_with("external."))
        std::ranges::copy(config::external_keys(table), std::back_inserter(externals));
    }
    axis = config::read_member_file(source_files_.back(), choices_, externals);
  }
  for (const std::string& key : axis.keys) {
    if (is_same_for_all(key)) base_.fail("sweep.members", key + " is the same for all members");
    if (std::ranges::count(keys(), key) > 0) {
      base_.fail("sweep.members", key + " is both among its keys and a key of [sweep]");
    }
    if (base_.entries.contains(key) && base_.entries.at(key).origin == "--set") {
      base_.fail(
          key, is_list ? "is set by sweep.members"
                       : fmt::format("is swept; set its values as in --set 'sweep.{}=[...]'", key));
    }
  }
  size_ *= std::ssize(axis.rows);
  if (size_ > config::kMostMembers) {
    base_.fail("sweep", fmt::format("the limit is {} members", config::kMostMembers));
  }
  if (axes_.size() > 2 * config::fixed_keys().size())
    base_.fail("sweep", "more keys than there are");
  axes_.push_back(std::move(axis));
}

/// Each once, beside the first values of the other keys.
void Sweep::check_values() {
  std::int64_t stride = size_;
  for (const config::SweepAxis& axis : axes_) {
    stride /= std::ssize(axis.rows);
    for (std::int64_t i = 0; i < std::ssize(axis.rows); ++i) {
      const Config one = config::read_keys(document(i * stride), choices_);
      may_use_gpu_ = may_use_gpu_ || one.pipeline.device != DeviceChoice::cpu;
    }
  }
}

void Sweep::require_a_sound_member() const {
  for (std::int64_t index = size_ - 1;; --index) {
    try {
      return static_cast<void>(member(index));
    } catch (const InputError&) {
      if (index == 0) throw;
    }
  }
}

std::vector<const config::SweepAxis::Row*> Sweep::rows(std::int64_t index) const {
  std::vector<const config::SweepAxis::Row*> chosen(axes_.size());
  for (std::size_t axis = axes_.size(); axis-- > 0;) {
    const std::vector<config::SweepAxis::Row>& all = axes_[axis].rows;
    chosen[axis] = &all[index % std::ssize(all)];
    index /= std::ssize(all);
  }
  return chosen;
}

config::Document Sweep::document(std::int64_t index) const {
  std::map<std::string, config::Entry> own;
  const auto chosen = rows(index);
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const auto& [values, origin] = *chosen[axis];
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i]) own[axes_[axis].keys[i]] = entry_of(*values[i], origin, axes_[axis].folder);
    }
  }
  config::Document document = base_;
  if (!base_.has_long_steps()) {
    if (own.contains("time.steps")) document.entries.erase("time.accuracy");
    if (own.contains("time.accuracy")) document.entries.erase("time.steps");
  }
  for (auto& [key, entry] : own) {
    document.tables.emplace(key.substr(0, key.find('.')), entry.origin);
    document.entries[key] = std::move(entry);
  }
  return document;
}

std::vector<std::string> Sweep::keys() const {
  std::vector<std::string> names;
  for (const config::SweepAxis& axis : axes_)
    names.insert(names.end(), axis.keys.begin(), axis.keys.end());
  return names;
}

bool Sweep::varies_input() const {
  return std::ranges::any_of(keys(), [](const std::string& key) {
    return key == "input.file" || key == "input.group" || key == "generate.spectrum" ||
           key == "generate.noise" || key == "zoom.parent";
  });
}

std::vector<std::string> Sweep::values(std::int64_t index) const {
  const config::Document own = document(index);
  std::vector<std::string> texts;
  for (const std::string& key : keys()) {
    const auto found = own.entries.find(key);
    if (found == own.entries.end()) {
      texts.emplace_back("default");
      continue;
    }
    const config::Entry& entry = found->second;
    texts.push_back(
        readable(entry.is_list ? config::Item{{}, {}, false, entry.items} : entry.items.front()));
  }
  return texts;
}

Config Sweep::member(std::int64_t index) const {
  const config::Document own = document(index);
  Config result = config::read_keys(own, choices_);
  config::check_consistency(result, own);
  result.output.dir = folder(index);
  result.source_files = source_files_;
  return result;
}

std::filesystem::path Sweep::folder(std::int64_t index) const {
  return folder_ / fmt::format("member_{:03}", index);
}

}  // namespace gpusim
