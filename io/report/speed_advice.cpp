#include "io/report/speed_advice.hpp"

#include <algorithm>
#include <initializer_list>

#include <fmt/format.h>

namespace gpusim {
namespace {

class Adviser {
 public:
  Adviser(const Config& config, const TimingReport& timings,
          const std::vector<StageSummary>& stages)
      : config_(config), timings_(timings), stages_(stages) {}

  std::vector<Advice> all() {
    add_loop();
    add_ranks();
    add_outputs();
    std::ranges::sort(advice_, std::greater{}, &Advice::share);
    return advice_;
  }

 private:
  using Names = std::initializer_list<std::string_view>;

  [[nodiscard]] bool uses(const char* stage, Names variants) const {
    const auto found = timings_.pipeline.find(stage);
    return found != timings_.pipeline.end() && std::ranges::count(variants, found->second) > 0;
  }

  /// For the stages whose names start with one of these.
  void add(const char* what, bool in_loop, Names names, const std::string& remedy) {
    double ms = 0, least_ms = 0;
    for (const StageSummary& stage : stages_) {
      const auto matches = [&](std::string_view name) { return stage.stage.starts_with(name); };
      if (stage.in_loop != in_loop || std::ranges::none_of(names, matches)) continue;
      ms += stage.total_ms;
      least_ms += stage.total_ms * share_of(stage, timings_.peak_rates());
    }
    const std::string peak_rate =
        in_loop && least_ms > 0 ? fmt::format(", at {:.0f}% of the peak rate", 100 * least_ms / ms)
                                : "";
    add(ms, what + peak_rate, remedy);
  }

  void add(double ms, const std::string& observation, const std::string& remedy) {
    const double share = ms / (1e3 * timings_.wall_s);
    if (share >= 0.1) advice_.push_back({share, observation, remedy});
  }

  [[nodiscard]] std::string fewer_forces() const {
    if (config_.time.has_fixed_steps())
      return "Adaptive steps, with time.accuracy in place of time.steps, find fewer forces where "
             "few particles need them.";
    if (!config_.has_individual_steps())
      return R"(time.stepping = "individual" finds 2 to 6 times fewer forces.)";
    return "The steps grow as the root of time.accuracy and of gravity.softening, if the problem "
           "allows more of either.";
  }

  [[nodiscard]] std::string for_clouds() const {
    if (uses("order", {"input", "random"}) || uses("deposit", {"atomic"}) ||
        uses("gather", {"global", "texture"}))
      return R"(Try order = "tiles" with the tiled deposit and gather: order matters most.)";
    if (uses("layout", {"aos", "float4"}))
      return R"(This layout drags unused fields along: try layout = "soa".)";
    if (config_.gravity.method == GravityMethod::pm && config_.gravity.assignment_order > 2)
      return "The pipeline is the best known. A narrower gravity.assignment is up to twice as "
             "fast, and less accurate.";
    return "The pipeline is the best known; gpusim bench shows whether it is for these particles.";
  }

  void add_loop() {
    const bool is_small =
        timings_.device == "gpu" && timings_.loop_ms < 0.25 * static_cast<double>(timings_.forces);
    if (is_small) {
      return add(
          timings_.loop_ms, "Steps too short to fill the GPU",
          "They are mostly launches. More particles cost little more, and no layout will help.");
    }
    add("The tree's walk", true, {"tree_walk"},
        fewer_forces() + " Ten times gravity.tolerance saves about a quarter." +
            (uses("walk", {"even"}) ? R"( Try walk = "dynamic".)" : ""));
    add("Sorting and building the tree", true, {"tree_sort", "tree_build", "pack"},
        "Each step does so anew, so it falls only with the number of steps. " + fewer_forces());
    add("Direct summation", true, {"direct", "pair_sums"},
        timings_.particles > 30'000 && config_.gravity.method == GravityMethod::direct
            ? R"(It grows as N². gravity.method = "tree" is much faster, and errs by 0.1% or less.)"
            : fewer_forces());
    add("The mesh's deposit and gather", true, {"deposit", "carry", "gather", "copy_potential"},
        for_clouds());
    add("The mesh's solver", true, {"solve", "reset"},
        "It grows as the cube of gravity.mesh, and is quickest where that has only small prime "
        "factors.");
    add("Ordering and migration", true, {"order", "permute", "migrate", "balance"},
        uses("order", {"random"})
            ? R"(order = "random" is there to show what disorder costs: choose "tiles".)"
            : "It is repaid over a longer run. Wide layouts such as aos move more bytes.");
    add("Kicks, drifts and the choice of steps", true, {"kick", "drift", "step_size"},
        "Every particle drifts in every step, however few are active. " + fewer_forces());
    add("The lightcone", true, {"lightcone"},
        "It grows as the cube of the cone's depth. Maps cost far less than lightcone.particles.");
    add("The external potentials", true, {"external", "tracer"},
        R"(Fewer components cost less, and so do fixed time.steps and particles.precision = "single" where they are accurate enough.)");
  }

  void add_ranks() {
    add("Exchanges, with the wait for the slowest rank", true, {"exchange"},
        timings_.busiest_over_mean() > 1.25
            ? fmt::format(
                  "The busiest rank has {:.2g} times the mean work. {}",
                  timings_.busiest_over_mean(),
                  config_.gravity.balance_slabs
                      ? "The structure is too concentrated for so many slabs: use fewer ranks."
                      : "Set gravity.balance_slabs = true.")
            : "The work is even. Give each rank a GPU or cores of its own, and more particles; a "
              "CUDA-aware MPI saves two copies.");
  }

  void add_outputs() {
    add("Writing snapshots and lightcones", false, {"write"},
        "Choose fewer output.times or output.fields, or an output.subsample.");
    add("Checkpoints", false, {"checkpoint"}, "Write them less often: see [checkpoint].");
    add("Diagnostics and the force check", false,
        {"diagnostics", "potential", "force_check", "bound"},
        "Raise output.diagnostics_every. Those at the start and the end are made once, however "
        "long the run.");
    add("Spectra, halos and pictures", false,
        {"power_spectrum", "initial_spectrum", "halos", "image", "frame", "profiles"},
        "Choose fewer output.times or frames, or a smaller output.power_mesh or "
        "output.image_size.");
    add("Starting up", false,
        {"start", "labels", "setup", "resume", "tune", "load", "read", "generate", "convert",
         "upload"},
        "It is paid once. For many short runs, gpusim sweep keeps one process for all.");
  }

  const Config& config_;
  const TimingReport& timings_;
  const std::vector<StageSummary>& stages_;
  std::vector<Advice> advice_;
};

}  // namespace

std::vector<Advice> speed_advice(const Config& config, const TimingReport& timings,
                                 const std::vector<StageSummary>& stages) {
  return Adviser(config, timings, stages).all();
}

}  // namespace gpusim
