#include "io/config/sweep.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "io/config/consistency.hpp"
#include "io/config/read_keys.hpp"
#include "io/error.hpp"

namespace gpusim {
namespace {

constexpr std::int64_t most_members = 100'000;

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
    if (!entry.is_list || entry.items.empty()) {
      document.fail(name, "expected a list of values, as in [1, 2, 3]");
    }
    if (key == "output.dir" || key.starts_with("slurm.")) {
      document.fail(name, "this key is the same for all members");
    }
    swept.push_back({key, entry});
  }
  std::erase_if(document.entries, [&](const auto& pair) { return pair.first.starts_with(prefix); });
  document.tables.erase("sweep");
  std::ranges::stable_sort(swept, {}, [](const SweptKey& key) { return key.values.place; });
  return swept;
}

Sweep::Sweep(const std::filesystem::path& file, const std::vector<std::string>& overrides,
             PipelineChoices choices, bool may_be_one_run)
    : file_(file),
      overrides_(overrides),
      choices_(std::move(choices)),
      base_(config::read_document(file, overrides)),
      swept_(config::take_sweep(base_)) {
  if (swept_.empty() && !may_be_one_run) {
    base_.fail("sweep", R"(missing; it lists values, as in "generate.seed" = [1, 2, 3])");
  }
  for (const auto& [key, values] : swept_) {
    if (base_.entries.contains(key) && base_.entries.at(key).origin == "--set") {
      base_.fail(key, fmt::format("is swept; set its values as in --set 'sweep.{}=[...]'", key));
    }
    size_ *= std::ssize(values.items);
    if (size_ > most_members)
      base_.fail("sweep", fmt::format("the limit is {} members", most_members));
  }
  const Config first = config::read_keys(document(0), choices_);
  folder_ = first.output.dir;
  check_values();
  slurm_ = first.slurm;
  if (!base_.entries.contains("slurm.gpus")) slurm_.gpus = may_use_gpu_ ? 1 : 0;
  require_a_sound_member();
}

/// Each once, beside the first values of the other keys.
void Sweep::check_values() {
  std::int64_t stride = size_;
  for (const config::SweptKey& swept : swept_) {
    stride /= std::ssize(swept.values.items);
    for (std::int64_t i = 0; i < std::ssize(swept.values.items); ++i) {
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

std::vector<const config::Item*> Sweep::items(std::int64_t index) const {
  std::vector<const config::Item*> chosen(swept_.size());
  for (std::size_t key = swept_.size(); key-- > 0;) {
    const std::vector<config::Item>& all = swept_[key].values.items;
    chosen[key] = &all[index % std::ssize(all)];
    index /= std::ssize(all);
  }
  return chosen;
}

config::Document Sweep::document(std::int64_t index) const {
  config::Document document = base_;
  for (const config::SweptKey& swept : swept_) {
    if (swept.key == "time.steps") document.entries.erase("time.accuracy");
    if (swept.key == "time.accuracy") document.entries.erase("time.steps");
  }
  const std::vector<const config::Item*> chosen = items(index);
  for (std::size_t i = 0; i < swept_.size(); ++i) {
    const auto& [key, values] = swept_[i];
    const config::Item& item = *chosen[i];
    document.entries[key] = {item.inner.value_or(std::vector<config::Item>(1, item)),
                             item.inner.has_value(), values.origin, values.folder};
    document.tables.emplace(key.substr(0, key.find('.')), values.origin);
  }
  return document;
}

std::vector<std::string> Sweep::keys() const {
  std::vector<std::string> names;
  for (const config::SweptKey& swept : swept_) names.push_back(swept.key);
  return names;
}

std::vector<std::string> Sweep::values(std::int64_t index) const {
  std::vector<std::string> texts;
  for (const config::Item* item : items(index)) texts.push_back(readable(*item));
  return texts;
}

Config Sweep::member(std::int64_t index) const {
  const config::Document own = document(index);
  Config result = config::read_keys(own, choices_);
  config::check_consistency(result, own);
  result.output.dir = folder(index);
  return result;
}

std::filesystem::path Sweep::folder(std::int64_t index) const {
  return folder_ / fmt::format("member_{:03}", index);
}

}  // namespace gpusim
