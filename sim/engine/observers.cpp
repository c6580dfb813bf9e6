#include "sim/engine/observers.hpp"

#include <algorithm>
#include <tuple>

#include "io/checkpoint/entries.hpp"
#include "sim/engine/engine.hpp"

namespace gpusim {

namespace {

/// In their turn.
std::vector<ObserverKind>& kinds() {
  static std::vector<ObserverKind> all;
  return all;
}

ObserverKind::Bytes bytes_of_all(const Subject& subject, std::int64_t capacity,
                                 const Observers::Filter& is_wanted) {
  ObserverKind::Bytes all;
  for (const ObserverKind& kind : kinds()) {
    if (kind.bytes == nullptr || (is_wanted && !is_wanted(kind.name))) continue;
    const auto [own, scratch] = kind.bytes(subject, capacity);
    all = {all.own + own, std::max(all.scratch, scratch)};
  }
  return all;
}

}  // namespace

ObserverRegistration::ObserverRegistration(ObserverKind kind) {
  std::ranges::for_each(kind.files, add_file_series);
  kinds().push_back(std::move(kind));
  std::ranges::sort(kinds(), {}, [](const ObserverKind& each) {
    return std::tuple(each.turn, std::string_view(each.name));
  });
}

Observers::Observers(const ObserverContext& context, std::int64_t capacity, const Filter& is_wanted)
    : problem_(std::make_unique<Problem>(context.subject.problem)),
      context_{{context.subject.setup, context.subject.scales, *problem_},
               context.device,
               context.clock,
               context.log,
               context.writes_files,
               context.shared} {
  for (const ObserverKind& kind : kinds()) {
    if (is_wanted && !is_wanted(kind.name)) continue;
    if (auto observer = kind.make(context_))
      observers_.emplace_back(kind.name, std::move(observer));
  }
  allocate(capacity);
}

void Observers::resolve(Setup& setup) {
  for (const ObserverKind& kind : kinds()) {
    if (kind.resolve != nullptr) kind.resolve(setup);
  }
}

std::uint64_t Observers::bytes_for(const Subject& subject, std::int64_t capacity,
                                   const Filter& is_wanted) {
  const auto [own, scratch] = bytes_of_all(subject, capacity, is_wanted);
  return own + scratch;
}

std::string Observers::plans(const Subject& subject) {
  std::string text;
  for (const ObserverKind& kind : kinds()) text += kind.plan == nullptr ? "" : kind.plan(subject);
  return text;
}

void Observers::add(std::string name, std::shared_ptr<Observer> observer) {
  observer->allocate(capacity_, Scratch(scratch_.data()));
  observers_.emplace_back(std::move(name), std::move(observer));
}

void Observers::allocate(std::int64_t capacity) {
  if (capacity <= capacity_) return;
  capacity_ = capacity;
  const auto is_made = [&](std::string_view name) {
    return std::ranges::any_of(observers_, [&](const auto& each) { return each.first == name; });
  };
  scratch_ = {};
  scratch_ = {context_.device,
              static_cast<std::int64_t>(bytes_of_all(context_.subject, capacity, is_made).scratch)};
  for (const auto& [name, observer] : observers_)
    observer->allocate(capacity, Scratch(scratch_.data()));
}

bool Observers::stop_at(const Moment& moment) const {
  return std::ranges::any_of(
      observers_, [&](const auto& each) { return each.second->need(moment) >= Need::positions; });
}

void Observers::observe(Engine& engine, RunFiles* files) {
  engine.domain().set_watcher(*this);
  if (!std::exchange(is_open_, true)) {
    for (const auto& [name, observer] : observers_) observer->open(files);
  }
  const Moment now = engine.now();
  if (now.step <= observed_step_) return;
  if (now.step == 0) begin(engine.domain().particles());
  observe(now, [&](Need need) -> std::optional<Observation> {
    if (!engine.offers(need)) return std::nullopt;
    Observation seen = engine.observe(need);
    seen.files = files;
    return seen;
  });
  if (now.is_end) end();
}

void Observers::observe(const Moment& moment, const Look& look, const Filter& is_wanted) {
  for (const auto& [name, observer] : observers_) {
    if (is_wanted && !is_wanted(name)) continue;
    const Need need = observer->need(moment);
    const std::optional<Observation> seen = need == Need::nothing ? std::nullopt : look(need);
    if (!seen) continue;
    if (seen->work != nullptr && seen->work->problem.cuts != problem_->cuts) {
      problem_->cuts = seen->work->problem.cuts;
      capacity_ = -1;
    }
    allocate(seen->source.particles->capacity());
    observer->observe(*seen);
  }
  observed_step_ = moment.step;
  if (moment.output) outputs_done_ = moment.output->index + 1;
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

void Observers::begin(const ParticleStore& particles) {
  for (const auto& [name, observer] : observers_) observer->begin(particles);
}

void Observers::end() {
  for (const auto& [name, observer] : observers_) observer->end();
}

Results Observers::results() const {
  Results results;
  for (const auto& [name, observer] : observers_) observer->report(results);
  return results;
}

Entries Observers::save(RunFiles* files) {
  Entries entries = {{"observed_step", observed_step_}, {"outputs_done", outputs_done_}};
  for (const auto& [name, observer] : observers_)
    observer->save(entries[name] = Entries::object(), files);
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
