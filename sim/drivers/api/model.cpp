#include <algorithm>
#include <cmath>
#include <type_traits>
#include <utility>

#include "gpusim.hpp"
#include "io/input/fault.hpp"
#include "kernels/adjoint/fields.hpp"
#include "sim/drivers/api/common.hpp"
#include "sim/drivers/api/turn.hpp"
#include "sim/engine/limits.hpp"
#include "sim/model/reversible_run.hpp"
#include "sim/plan/schedule.hpp"
#include "sim/timing/timing_history.hpp"

namespace gpusim::api {
namespace {

/// In cells. docs/accuracy.md gives the errors of the gradient that go with it.
constexpr double kWorstReversal = 3e-3;

/// Undoing a kick divides the velocities' errors by its damping, which is near 1 for short steps.
constexpr double kLeastDamping = 0.05;

/// No noise of unit variance comes near it, and it keeps the second order finite.
constexpr float kLargestNoise = 1e6;

void require_differentiable(const Config& config) {
  if (!config.generates_lpt())
    refuse("generate.kind: a model starts from white noise, and needs [generate] with \"lpt\"");
  if (config.generate->noise)
    refuse("generate.noise: a model is given its noise with each call; leave the key out");
  if (config.generate->f_nl != 0) refuse("generate.f_nl: a model has no adjoint of it");
  if (std::ranges::any_of(config.cosmology->m_nu, [](double mass) { return mass > 0; }))
    refuse("cosmology.m_nu: a model has no adjoint of massive neutrinos");
  if (config.generate->order > 2) refuse("generate.order: a model has no adjoint of third order");
  if (config.gravity.method != GravityMethod::pm)
    refuse("gravity.method: a model has an adjoint only for \"pm\"");
  if (!config.gravity.softening.empty())
    refuse("gravity.softening: a model has only a mesh, which softens itself; leave it out");
  if (config.particles.precision == PositionPrecision::compact)
    refuse("particles.precision: a model cannot undo the rounding of \"compact\" particles");
  if (config.time.accuracy)
    refuse("time.accuracy: a model has no adjoint of adaptive steps; give time.steps");
  if (config.lightcone)
    refuse("lightcone: a model gives the whole box at fixed times; leave the table out");
  if (config.output.multipoles)
    refuse("output.multipoles: a model gives its outputs in real space; set it to false");
}

}  // namespace

class Model::State {
 public:
  State(const Config& request, const ModelOptions& options)
      : log_(options.log != nullptr ? *options.log : silence_),
        outputs_(options.outputs),
        job_(prepare(request)),
        is_flat_(!request.cosmology->omega_lambda),
        parameters_(job_.plan, is_flat_),
        values_(values_of(parameters_.with({}))),
        clock_(*job_.device) {
    model::Coefficients coefficients = find_coefficients(parameters_.with({}));
    const std::uint64_t needed = model::ReversibleRun::bytes_for(job_, coefficients);
    if (const std::uint64_t free = job_.device->free_bytes(); needed > free) {
      refuse(
          "the model is too large for the memory: generate.per_side = {} with gravity.mesh = {} "
          "needs {}, and the {} has {} free",
          per_side(), mesh(), format_bytes(needed), is_on_gpu() ? "GPU" : "host",
          format_bytes(free));
    }
    run_.emplace(job_, std::move(coefficients), clock_, [check = options.between_steps] {
      if (check) check();
    });
    job_.device->synchronize();
  }

  [[nodiscard]] int per_side() const { return job_.plan.problem.lattice_side; }
  [[nodiscard]] int mesh() const { return job_.plan.problem.mesh.side; }
  [[nodiscard]] const Device* device() const { return job_.device.get(); }
  [[nodiscard]] bool is_on_gpu() const { return job_.device->kind() == DeviceKind::gpu; }
  [[nodiscard]] std::string config() const { return to_toml(job_.plan.config); }
  [[nodiscard]] std::string recipe() const {
    Config config = job_.plan.config;
    if (is_flat_) config.cosmology->omega_lambda.reset();
    return to_toml(config);
  }
  [[nodiscard]] Parameters own_values() const { return values_of(parameters_.with({})); }
  [[nodiscard]] std::vector<std::string> take_warnings() const { return log_.take_warnings(); }

  [[nodiscard]] std::vector<double> times() const {
    const Config& config = job_.plan.config;
    if (outputs_ == ModelOutputs::density) return {*config.time.end};
    const Schedule schedule(config.time, config.output.times);
    std::vector<double> times;
    for (const Schedule::Output& output : schedule.outputs()) times.push_back(output.time);
    return times;
  }

  /// In its turn. No work is left on the device, since another thread would not wait for it.
  template <class Work>
  void call(Work work) {
    const Turn turn(device());
    try {
      work();
    } catch (...) {
      job_.device->synchronize();
      throw;
    }
    job_.device->synchronize();
  }

  void draw_noise(float* noise) { run_->draw_noise(noise); }

  void density(const float* noise, const Parameters& changes, float* contrast) {
    require_outputs(ModelOutputs::density);
    run_to_end(noise, changes);
    run_->write_contrast(contrast);
  }

  void particles(const float* noise, const Parameters& changes, const ModelParticles<float>& seen) {
    require_outputs(ModelOutputs::particles);
    noise_at_end_.reset();  // The outputs are written on the way.
    run_to_end(noise, changes, {seen.displacement, seen.velocity});
  }

  template <class Cotangent>
  Gradient vjp(const float* noise, const Parameters& changes, Cotangent cotangent, float* by_noise,
               bool with_parameters) {
    require_outputs(std::is_pointer_v<Cotangent> ? ModelOutputs::density : ModelOutputs::particles);
    run_to_end(noise, changes);
    if (with_parameters && slopes_.empty()) {
      slopes_ = model::find_slopes(job_.plan, outputs_, parameters_, parameters_.with(changes));
      run_->set_slopes(slopes_);
    }
    noise_at_end_.reset();
    const auto by_coefficients = run_->backward(cotangent, by_noise, with_parameters);
    Gradient gradient{.reversal_error = run_->reversal_error()};
    for (std::size_t i = 0; with_parameters && i < slopes_.size(); ++i) {
      gradient.parameters.emplace(parameters_.all()[i].name, by_coefficients.along(slopes_[i], i));
    }
    if (gradient.reversal_error > kWorstReversal) report_missed_start();
    return gradient;
  }

  Timings timings() {
    TimingReport report;
    history_.fill_in(report);
    return {report.totals->summaries(), 0, 0, job_.device->peak_bytes()};
  }

 private:
  Job prepare(Config request) {
    if (request.gravity.method == GravityMethod::automatic)
      request.gravity.method = GravityMethod::pm;
    require_differentiable(request);
    Job job = prepare_job(for_library(request, log_), Purpose::run, log_);
    if (job.plan.problem.is_compact())  // Nothing wider fits.
      refuse("the model is too large for the memory: lower generate.per_side or gravity.mesh");
    const Config& planned = job.plan.config;
    if (outputs_ == ModelOutputs::particles && planned.time.steps == 0 &&
        planned.output.times.size() < request.output.times.size())
      refuse("output.times: with time.steps = 0, a model has particles only at time.start");
    for (const auto& term : make_force_terms(job.plan))
      refuse("{}: a model has no adjoint of this force", term->name());
    if (request.generate->fixed || request.generate->paired)
      log_.warn("generate.fixed and generate.paired shape only the noise that the model draws");
    return job;
  }

  /// A gradient that an integrator of gpusim's choosing has spoilt is refused.
  void report_missed_start() {
    const std::string missed =
        "running backwards missed the start by over 0.003 cells, so this gradient may be off by "
        "a per cent or more: ";
    const std::vector<model::Step>& steps = run_->coefficients().steps;
    const auto weakest = std::ranges::min_element(
        steps, {}, [](const model::Step& step) { return std::abs(step.damping); });
    if (weakest == steps.end() || std::abs(weakest->damping) > kLeastDamping) {
      return log_.warn(missed +
                       "the orbits are too chaotic. A coarser gravity.mesh, an earlier time.end or "
                       "particles.precision = \"extended\" helps");
    }
    const Config& config = job_.plan.config;
    const std::string cause = fmt::format(
        "BullFrog's step from a = {:.4g} forgets the velocities. Move that time by a few per cent "
        "through output.times or time.steps, or set time.integrator = \"fastpm\"",
        Schedule(config.time, config.output.times).time(weakest - steps.begin()));
    if (!config.is_users_choice("time.integrator")) refuse("{}{}", missed, cause);
    log_.warn(missed + cause);
  }

  void require_outputs(ModelOutputs wanted) const {
    if (wanted == outputs_) return;
    refuse("outputs: this model was made to give {}",
           outputs_ == ModelOutputs::density ? "the density" : "particles");
  }

  [[nodiscard]] Parameters values_of(const Cosmology& cosmology) const {
    Parameters values;
    for (const auto& [name, value] : parameters_.all()) values.emplace(name, cosmology.*value);
    return values;
  }

  [[nodiscard]] model::Coefficients find_coefficients(const Cosmology& cosmology) const {
    model::Coefficients coefficients = model::find_coefficients(job_.plan, outputs_, cosmology);
    model::require_finite(coefficients, cosmology);
    return coefficients;
  }

  /// Unless the particles are there already, as they are for a gradient after its value.
  void run_to_end(const float* noise, const Parameters& changes,
                  const adjoint::MotionArrays<float>& motion = {}) {
    const Cosmology cosmology = parameters_.with(changes);
    if (values_of(cosmology) != values_) {
      run_->change(find_coefficients(cosmology));
      values_ = values_of(cosmology);
      slopes_.clear();
      noise_at_end_.reset();
    }
    const std::uint64_t hash = adjoint::hash_values(run_->sums(), noise, job_.plan.problem.count);
    if (noise_at_end_ == hash) return;
    const float largest = adjoint::largest_value(run_->sums(), noise, job_.plan.problem.count);
    if (!(largest < kLargestNoise))
      refuse("noise: a value is {}, and white noise has unit variance", largest);
    noise_at_end_.reset();
    run_->forward(noise, motion);
    noise_at_end_ = hash;
  }

  std::ostream silence_{nullptr};
  Log log_;
  ModelOutputs outputs_;
  const Job job_;
  bool is_flat_;  ///< Whether omega_lambda follows omega_m.
  model::Parameters parameters_;
  Parameters values_;  ///< Those that the run and the slopes are for.
  std::vector<model::Coefficients> slopes_;
  Stopwatch wall_;
  StageClock clock_;
  TimingHistory history_{clock_, wall_, {}, nullptr, log_};
  std::optional<model::ReversibleRun> run_;
  std::optional<std::uint64_t> noise_at_end_;  ///< The hash of the noise that led the run there.
};

Model Model::from_file(const std::filesystem::path& config, const ModelOptions& options) {
  const Turn turn;
  return Model(
      std::make_unique<State>(load_config(config, options.overrides, pipeline_choices()), options));
}

Model Model::from_toml(std::string_view config, const ModelOptions& options) {
  const Turn turn;
  return Model(std::make_unique<State>(
      parse_config(config, options.overrides, pipeline_choices(), false), options));
}

Model::Model(std::unique_ptr<State> state) : state_(std::move(state)) {}
Model::Model(Model&&) noexcept = default;

Model& Model::operator=(Model&& other) noexcept {
  const Turn turn(state_ ? state_->device() : nullptr);
  state_ = std::move(other.state_);
  return *this;
}

Model::~Model() {
  const Turn turn(state_ ? state_->device() : nullptr);
  state_.reset();
}

int Model::per_side() const { return state_->per_side(); }
int Model::mesh() const { return state_->mesh(); }
Memory Model::memory() const { return state_->is_on_gpu() ? Memory::device : Memory::host; }
std::vector<double> Model::times() const { return state_->times(); }
Parameters Model::parameters() const { return state_->own_values(); }
std::string Model::config() const { return state_->config(); }
std::string Model::recipe() const { return state_->recipe(); }

void Model::draw_noise(float* noise) {
  state_->call([&] { state_->draw_noise(noise); });
}

void Model::density(const float* noise, float* contrast, const Parameters& changes) {
  state_->call([&] { state_->density(noise, changes, contrast); });
}

Gradient Model::vjp(const float* noise, const float* cotangent, float* by_noise,
                    const Parameters& changes, bool with_parameters) {
  Gradient gradient;
  state_->call(
      [&] { gradient = state_->vjp(noise, changes, cotangent, by_noise, with_parameters); });
  return gradient;
}

void Model::particles(const float* noise, const ModelParticles<float>& seen,
                      const Parameters& changes) {
  state_->call([&] { state_->particles(noise, changes, seen); });
}

Gradient Model::vjp(const float* noise, const ModelParticles<const float>& cotangents,
                    float* by_noise, const Parameters& changes, bool with_parameters) {
  const adjoint::MotionArrays<const float> arrays{cotangents.displacement, cotangents.velocity};
  Gradient gradient;
  state_->call([&] { gradient = state_->vjp(noise, changes, arrays, by_noise, with_parameters); });
  return gradient;
}

Timings Model::timings() {
  Timings timings;
  state_->call([&] { timings = state_->timings(); });
  return timings;
}

std::vector<std::string> Model::take_warnings() {
  const Turn turn;
  return state_->take_warnings();
}

}  // namespace gpusim::api
