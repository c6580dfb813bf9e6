#include <stdexcept>
#include <utility>

#include "gpusim.hpp"
#include "io/input/fault.hpp"
#include "kernels/backend/mpi/world.hpp"
#include "sim/drivers/api/common.hpp"
#include "sim/drivers/api/in_place.hpp"
#include "sim/drivers/api/measure.hpp"
#include "sim/drivers/api/own_particles.hpp"
#include "sim/drivers/api/turn.hpp"
#include "sim/drivers/bench/tuner.hpp"
#include "sim/engine/engine.hpp"
#include "sim/engine/observers.hpp"
#include "sim/engine/run_warnings.hpp"
#include "sim/engine/step_loop.hpp"
#include "sim/timing/timing_history.hpp"

namespace gpusim::api {
namespace {

/// A caller's noise is checked with the other keys, as a generate.noise of this name.
constexpr const char* kNoiseArray = "array";

std::vector<std::string> overrides_of(const Options& options) {
  std::vector<std::string> all = options.overrides;
  if (!options.noise.empty()) all.push_back(fmt::format("generate.noise={}", kNoiseArray));
  return all;
}

Config with_noise(Config config, const Options& options) {
  if (options.noise.empty()) return config;
  config.generate->noise = kNoiseArray;
  config.generate->noise_array = options.noise;
  return config;
}

}  // namespace

class Simulation::State {
 public:
  State(const std::function<Config()>& read_config, const Options& options) {
    if (options.communicator) ranks_ = group_.emplace(*options.communicator).ranks();
    if (options.log != nullptr && ranks_.is_first()) log_ = Log(*options.log);
    together([&] {
      set_up(for_library(with_noise(read_config(), options), log_), options);
      job->device->synchronize();  // The next call may come on another thread's stream.
    });
  }

  /// Does the work in its turn. If it throws on one rank, it throws on all.
  template <class Work>
  void together(Work work) {
    const Turn turn(device());
    constexpr int kBadInput = 2;
    Ending ending;
    try {
      work();
      return ranks_.check_in();
    } catch (const PeerFailed&) {
    } catch (const std::exception& fault) {
      if (!ranks_.are_several()) throw;
      ending = {dynamic_cast<const InputError*>(&fault) != nullptr ? kBadInput : 1, fault.what()};
    }
    ending = group_->share_failure(ending);
    if (ending.status == kBadInput) throw InputError(*ending.fault);
    throw std::runtime_error(*ending.fault);
  }

  /// Steps until `has_arrived` or the watcher's word, at a moment where the particles can be read.
  void advance(const StopsAt& has_arrived, const Watcher& watcher = {}) {
    bool is_stopping = false;
    const auto is_there = [&](const Moment& moment) { return is_stopping || has_arrived(moment); };
    const auto ask_watcher = [&] {
      if (watcher && !is_stopping) is_stopping = ranks_.any(!watcher(engine->now()));
    };
    run_steps(*engine, *observers, {.has_arrived = is_there, .after_observers = ask_watcher});
    clock->leave_loop();
  }

  /// Calls use(observation), and checks that the particles are still finite.
  template <class Use>
  void look(Need need, Use use) {
    together([&] {
      if (!engine->offers(need))
        throw std::runtime_error("the particles cannot be read: a step has failed half way");
      use(engine->observe(need));
      require_finite(engine->sums(), engine->domain().particles(), engine->now().step);
    });
  }

  [[nodiscard]] const Device* device() const { return job ? job->device.get() : nullptr; }
  [[nodiscard]] Memory memory() const {
    return job->device->kind() == DeviceKind::gpu ? Memory::device : Memory::host;
  }
  [[nodiscard]] bool is_in_place(Memory of_array) const {
    return of_array == memory() && !ranks_.are_several();
  }

  std::vector<double> read(Property property) {
    std::vector<double> values;
    look(need_of(property), [&](const Readout& seen) { values = seen.read(job->plan, property); });
    return values;
  }

  template <class T>
  void read(Property property, T* destination, Memory memory) {
    if (is_in_place(memory)) {
      return look(need_of(property), [&](const Readout& seen) {
        read_in_place(seen, job->plan, property, {destination, std::is_same_v<T, double>});
      });
    }
    const std::vector<double> values = read(property);
    if (memory == Memory::host) return static_cast<void>(std::ranges::copy(values, destination));
    const std::vector<T> converted(values.begin(), values.end());
    const Turn turn(device());
    const std::unique_ptr<Device> gpu =
        job->device->kind() == DeviceKind::gpu ? nullptr : open_gpu(node_ranks(ranks_).rank);
    Device& holder = gpu ? *gpu : *job->device;
    holder.copy(destination, converted.data(), converted.size() * sizeof(T));
    holder.synchronize();
  }

  const std::vector<std::string>& warnings() { return warnings_->collect(); }

 private:
  void set_up(const Config& request, const Options& options) {
    const ParticleFile arrays =
        options.particles ? as_input(*options.particles, ranks_) : ParticleFile{};
    job.emplace(prepare_job(request, Purpose::run, log_, ranks_, Venue::here,
                            options.particles ? &arrays : nullptr));
    clock.emplace(*job->device);
    history.emplace(*clock, wall_, ranks_, nullptr, log_);
    warnings_.emplace(log_, ranks_);
    std::optional<ParticleStore> loaded;
    if (options.particles && is_in_place(options.particles->memory) &&
        !job->plan.problem.is_compact())
      loaded = load_in_place(*options.particles, *job, *clock, log_);
    ParticleStore particles = loaded ? std::move(*loaded) : job->make_particles(*clock, log_);
    if (!job->plan.universe.isolated && !ranks_.are_several())
      halo_linking = job->find_halo_linking();
    job->source.reset();  // And with it, all that refers to the caller's arrays.
    if (job->plan.config.pipeline.tune && has_keys_to_tune(*job)) tune(*job, particles, log_);
    engine.emplace(*job, std::move(particles), *clock, options.force_terms);
    observers.emplace(ObserverContext{job->plan, *job->device, *clock, log_},
                      engine->domain().particles().capacity());
  }

  std::ostream silence_{nullptr};
  Log log_{silence_};
  Stopwatch wall_;
  std::optional<RankGroup> group_;
  Ranks ranks_;
  std::optional<RunWarnings> warnings_;

 public:
  std::optional<Job> job;
  std::optional<HaloLinking> halo_linking;
  std::optional<StageClock> clock;
  std::optional<TimingHistory> history;
  std::optional<Engine> engine;
  std::optional<Observers> observers;
};

Simulation Simulation::from_file(const std::filesystem::path& config, const Options& options) {
  const auto read = [&] {
    return load_config(config, overrides_of(options), pipeline_choices(),
                       options.particles.has_value());
  };
  const Turn turn;
  return Simulation(std::make_unique<State>(read, options));
}

Simulation Simulation::from_toml(std::string_view config, const Options& options) {
  const auto read = [&] {
    return parse_config(config, overrides_of(options), pipeline_choices(),
                        options.particles.has_value());
  };
  const Turn turn;
  return Simulation(std::make_unique<State>(read, options));
}

Simulation::Simulation(std::unique_ptr<State> state) : state_(std::move(state)) {}
Simulation::Simulation(Simulation&&) noexcept = default;

Simulation& Simulation::operator=(Simulation&& other) noexcept {
  const Turn turn(state_ ? state_->device() : nullptr);
  state_ = std::move(other.state_);
  return *this;
}

Simulation::~Simulation() {
  const Turn turn(state_ ? state_->device() : nullptr);
  state_.reset();
}

void Simulation::add_observer(std::shared_ptr<Observer> observer) {
  state_->together([&] { state_->observers->add(std::move(observer)); });
}

void Simulation::step() {
  state_->together([&, from = steps()] {
    if (is_done()) refuse("the run has reached time.end = {}", time());
    state_->advance([&](const Moment& moment) { return moment.step > from; });
  });
}

void Simulation::advance_to(double time, const Watcher& watcher) {
  state_->together([&] {
    const double now = this->time();
    const double end = *state_->job->plan.config.time.end;
    const double rounding = 1e-12 * std::max(std::abs(now), std::abs(end));
    const double way = end < *state_->job->plan.config.time.start ? -1 : 1;
    if (!(way * (time - now) >= -rounding && way * (time - end) <= rounding))
      refuse("cannot advance to {}: the run is at {}, and time.end is {}", time, now, end);
    const double stop =
        way * (time - now) <= rounding ? now : state_->engine->propagator().stop_at(time);
    state_->advance([&](const Moment& moment) { return way * (moment.time - stop) >= 0; }, watcher);
  });
}

void Simulation::run(const Watcher& watcher) {
  state_->together(
      [&] { state_->advance([](const Moment& moment) { return moment.is_end; }, watcher); });
}

bool Simulation::is_done() const { return state_->engine->is_done(); }
double Simulation::time() const { return state_->engine->now().time; }
std::int64_t Simulation::steps() const { return state_->engine->now().step; }
Interval Simulation::rows() const { return state_->job->plan.io_rows(); }
Memory Simulation::memory() const { return state_->memory(); }
std::string Simulation::config() const { return to_toml(state_->job->plan.config); }
Subject Simulation::subject() const { return Subject(state_->job->plan); }

std::vector<double> Simulation::masses() const {
  const Interval own = rows();
  std::vector<double> values(own.count);
  for (std::int64_t i = 0; i < own.count; ++i)
    values[i] = state_->job->plan.labels->mass(own.first + i);
  return values;
}

std::vector<double> Simulation::read(Property property) { return state_->read(property); }
void Simulation::read(Property property, double* values, Memory memory) {
  state_->read(property, values, memory);
}
void Simulation::read(Property property, float* values, Memory memory) {
  state_->read(property, values, memory);
}

void Simulation::density(const DensityMesh& mesh, float* values) {
  state_->look(Need::positions,
               [&](const Readout& seen) { measure_density(*state_->job, seen, mesh, values); });
}

PowerSpectrum Simulation::power_spectrum(std::optional<int> mesh, std::optional<bool> multipoles) {
  PowerSpectrum spectrum;
  const bool needs_velocities = multipoles.value_or(state_->job->plan.config.output.multipoles);
  state_->look(needs_velocities ? Need::phase_space : Need::positions, [&](const Readout& seen) {
    spectrum = measure_power(*state_->job, seen, mesh, multipoles);
  });
  return spectrum;
}

HaloCatalogue Simulation::halos(std::optional<double> linking_length,
                                std::optional<int> min_members, const HaloParts& parts) {
  HaloCatalogue halos;
  state_->look(Need::phase_space, [&](const Readout& seen) {
    const std::optional<HaloCatalogue>& of_trees = state_->observers->shared().halos;
    const bool is_as_configured = !linking_length && !min_members && parts.masses != false &&
                                  parts.subhalos != false &&
                                  (!parts.masses || state_->job->plan.universe.cosmology);
    halos = of_trees && seen.moment.output && is_as_configured
                ? *of_trees
                : find_halos(*state_->job, state_->halo_linking, seen, linking_length, min_members,
                             parts);
  });
  return halos;
}

BoundRemnant Simulation::remnant(const RemnantChoice& among) {
  BoundRemnant remnant;
  state_->look(Need::phase_space,
               [&](const Readout& seen) { remnant = find_remnant(*state_->job, seen, among); });
  return remnant;
}

void Simulation::read_lightcone(const std::function<void(const Lightcone&)>& use) {
  state_->together([&] {
    state_->observers->observe(*state_->engine);
    const auto& read = state_->observers->shared().read_lightcone;
    if (!read) refuse("lightcone: missing; the config has no such table");
    const Lightcone cone = read();
    if (state_->job->plan.ranks().is_first()) use(cone);
  });
}

void Simulation::read_merger_trees(const std::function<void(const MergerTrees&)>& use) {
  state_->together([&] {
    state_->observers->observe(*state_->engine);
    const auto& read = state_->observers->shared().read_trees;
    if (!read) refuse("output.merger_trees: the config does not set it to true");
    if (state_->job->plan.ranks().is_first()) read(use);
  });
}

Timings Simulation::timings() {
  TimingReport report;
  state_->together([&] { state_->history->fill_in(report); });
  return {report.totals->summaries(), report.loop_ms, state_->engine->propagator().evaluations(),
          state_->job->device->peak_bytes()};
}

std::vector<std::string> Simulation::warnings() {
  std::vector<std::string> all;
  state_->together([&] { all = state_->warnings(); });
  std::ranges::copy(failed_checks(), std::back_inserter(all));
  return all;
}

std::vector<std::string> Simulation::failed_checks() {
  std::vector<std::string> failed;
  state_->together([&] { failed = state_->observers->results().failed_checks(); });
  return failed;
}

std::uint64_t Simulation::state_hash() {
  std::uint64_t hash = 0;
  state_->together(
      [&] { hash = gpusim::state_hash(state_->job->plan, state_->engine->domain().workspace()); });
  return hash;
}

}  // namespace gpusim::api
