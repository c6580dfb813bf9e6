#include "sim/engine/observers.hpp"

#include <algorithm>
#include <tuple>

#include "io/checkpoint/entries.hpp"
#include "kernels/particles/analysis_memory.hpp"
#include "sim/engine/engine.hpp"

namespace gpusim {

namespace {

/// In their turn.
std::vector<ObserverKind>& kinds() {
  static std::vector<ObserverKind> all;
  return all;
}

bool fits_idle_mesh(const Plan& plan, const ObserverKind::Bytes& bytes) {
  return bytes.may_borrow && bytes.scratch > 0 && bytes.scratch <= idle_mesh_bytes(plan.problem);
}

template <class Filter>
ObserverKind::Bytes bytes_of_all(const Plan& plan, std::int64_t capacity, Filter is_wanted) {
  ObserverKind::Bytes all;
  for (const ObserverKind& kind : kinds()) {
    if (kind.bytes == nullptr || !is_wanted(kind.name)) continue;
    const ObserverKind::Bytes bytes = kind.bytes(plan, capacity);
    all.own += bytes.own;
    all.on_host += bytes.on_host;
    if (!fits_idle_mesh(plan, bytes)) all.scratch = std::max(all.scratch, bytes.scratch);
  }
  return all;
}

class OwnObserver final : public RunObserver {
 public:
  explicit OwnObserver(std::shared_ptr<Observer> own) : own_(std::move(own)) {}

  [[nodiscard]] Need need(const Moment& moment) const override { return own_->need(moment); }
  void observe(const Readout& seen) override { own_->observe({seen.moment, &seen}); }

 private:
  std::shared_ptr<Observer> own_;
};

}  // namespace

ObserverRegistration::ObserverRegistration(ObserverKind kind) {
  std::ranges::for_each(kind.files, add_file_series);
  kinds().push_back(std::move(kind));
  std::ranges::sort(kinds(), {}, [](const ObserverKind& each) {
    return std::tuple(each.turn, std::string_view(each.name));
  });
}

Observers::Observers(const ObserverContext& context, std::int64_t capacity)
    : plan_(context.plan), context_{plan_,         context.device,      context.clock, context.log,
                                    context.files, context.config_text, context.shared} {
  for (const ObserverKind& kind : kinds()) {
    if (auto observer = kind.make(context_))
      observers_.emplace_back(kind.name, std::move(observer));
  }
  allocate(capacity);
}

void Observers::check(const Plan& plan) {
  for (const ObserverKind& kind : kinds()) {
    if (kind.check != nullptr) kind.check(plan);
  }
}

std::uint64_t Observers::bytes_for(const Plan& plan, std::int64_t capacity) {
  const auto bytes = bytes_of_all(plan, capacity, [](const char*) { return true; });
  return bytes.own + bytes.scratch;
}

std::uint64_t Observers::host_bytes_for(const Plan& plan) {
  return bytes_of_all(plan, plan.io_rows().count, [](const char*) { return true; }).on_host;
}

void Observers::check_saved(const Plan& plan, const Entries& entries) {
  for (const ObserverKind& kind : kinds()) {
    if (kind.check_saved != nullptr && entries.contains(kind.name))
      kind.check_saved(plan, entries[kind.name]);
  }
}

std::string Observers::describe(const Plan& plan) {
  std::string text;
  for (const ObserverKind& kind : kinds())
    text += kind.describe == nullptr ? "" : kind.describe(plan);
  return text;
}

void Observers::add(std::shared_ptr<Observer> observer) {
  observers_.emplace_back("own", std::make_unique<OwnObserver>(std::move(observer)));
}

void Observers::allocate(std::int64_t capacity) {
  if (capacity <= capacity_) return;
  capacity_ = capacity;
  const auto is_made = [&](std::string_view name) {
    return std::ranges::any_of(observers_, [&](const auto& each) { return each.first == name; });
  };
  scratch_ = {};
  scratch_ = {context_.device,
              static_cast<std::int64_t>(bytes_of_all(context_.plan, capacity, is_made).scratch)};
  for (const auto& [name, observer] : observers_) {
    if (!borrows_mesh(name)) observer->allocate(capacity, Scratch(scratch_.data()));
  }
}

bool Observers::borrows_mesh(std::string_view name) const {
  return std::ranges::any_of(kinds(), [&](const ObserverKind& kind) {
    return kind.name == name && kind.bytes != nullptr &&
           fits_idle_mesh(plan_, kind.bytes(plan_, capacity_));
  });
}

void Observers::lend_mesh(const Workspace& work) {
  if (std::exchange(lent_mesh_, work.mesh_words.data()) == work.mesh_words.data()) return;
  for (const auto& [name, observer] : observers_) {
    if (borrows_mesh(name))
      observer->allocate(capacity_, Scratch(reinterpret_cast<char*>(lent_mesh_)));
  }
}

bool Observers::stop_at(const Moment& moment) const {
  return std::ranges::any_of(
      observers_, [&](const auto& each) { return each.second->need(moment) >= Need::positions; });
}

void Observers::observe(Engine& engine) {
  engine.domain().set_watcher(*this);
  lend_mesh(engine.domain().workspace());
  if (!std::exchange(is_open_, true)) {
    for (const auto& [name, observer] : observers_) observer->open();
  }
  const Moment now = engine.now();
  if (now.step <= observed_step_) return;
  if (now.step == 0) {
    for (const auto& [name, observer] : observers_) observer->begin(engine.domain().particles());
  }
  for (const auto& [name, observer] : observers_) {
    const Need need = observer->need(now);
    if (need == Need::nothing || !engine.offers(need)) continue;
    const Readout seen = engine.observe(need);
    if (const SlabCuts& cuts = seen.work->problem.cuts; cuts != plan_.problem.cuts) {
      plan_.problem.cuts = cuts;
      capacity_ = -1;
    }
    allocate(seen.source.particles->capacity());
    observer->observe(seen);
    if (borrows_mesh(name)) seen.forces->give_up_mesh();
  }
  observed_step_ = now.step;
  if (now.output) outputs_done_ = now.output->index + 1;
  if (!now.is_end) return;
  for (const auto& [name, observer] : observers_) observer->end();
}

bool Observers::watches(const DriftSpan& span) const {
  return std::ranges::any_of(observers_,
                             [&](const auto& each) { return each.second->watches(span); });
}

void Observers::watch(Workspace& work, const KickDrift& update, const DriftSpan& span) {
  allocate(work.particles.capacity());
  for (const auto& [name, observer] : observers_) {
    if (observer->watches(span)) observer->watch(work, update, span);
  }
}

Results Observers::results() const {
  Results results;
  for (const auto& [name, observer] : observers_) observer->report(results);
  return results;
}

Entries Observers::save() {
  Entries entries = {{"observed_step", observed_step_}, {"outputs_done", outputs_done_}};
  for (const auto& [name, observer] : observers_) observer->save(entries[name] = Entries::object());
  return entries;
}

void Observers::load(const Entries& entries) {
  load_entry(entries, "observed_step", observed_step_);
  load_entry(entries, "outputs_done", outputs_done_);
  for (const auto& [name, observer] : observers_) {
    if (entries.contains(name)) observer->load(entries[name]);
  }
}

}  // namespace gpusim
