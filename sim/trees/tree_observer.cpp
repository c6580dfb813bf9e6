#include <algorithm>
#include <future>

#include "io/checkpoint/entries.hpp"
#include "io/input/fault.hpp"
#include "io/output/scaling.hpp"
#include "io/output/tree_file.hpp"
#include "sim/analysis/kicks_from_mesh.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/halos/halos.hpp"
#include "sim/trees/cone_halos.hpp"
#include "sim/trees/tree_section.hpp"
#include "sim/trees/tree_sizes.hpp"
#include "sim/trees/tree_times.hpp"

namespace gpusim {
namespace {

/// A lost subhalo is sought for so many intervals: about as long as it takes to cross its host.
constexpr double kIntervalsSought = 6;

/// What decides which subhalos there are.
Entries finder_keys(const Plan& plan) {
  const OutputConfig& output = plan.config.output;
  return {{"linking_length", output.linking_length},
          {"min_members", output.min_members},
          {"halo_types", output.halo_types}};
}

void add_peak_columns(std::span<const Branch> branches, HaloCatalogue& halos) {
  std::vector<double> masses, speeds;
  for (const Branch& branch : branches.first(halos.subhalos.value().size())) {
    masses.push_back(branch.peak_mass);
    speeds.push_back(branch.peak_vmax);
  }
  halos.properties.push_back({"Subhalo/SubhaloPeakMass", masses, 1, kMassScaling});
  halos.properties.push_back({"Subhalo/SubhaloPeakVmax", speeds, 1, kPeculiarVelocity});
}

/// Takes catalogues, links each to those before, and writes the trees at the end. The first rank
/// has the branches and the record.
class TreeObserver final : public RunObserver {
 public:
  explicit TreeObserver(const ObserverContext& context)
      : context_(context), plan_(context.plan), record_(plan_.universe) {
    context.shared->read_trees = [this](const auto& visit) { visit(Forest(record_).trees()); };
    context.shared->read_cone_halos = [this] { return cone_halos(plan_, record_); };
  }

  void allocate(std::int64_t /*capacity*/, Scratch scratch) override { scratch_ = scratch; }

  void open() override {
    if (plan_.ranks().is_first()) record_.open(context_.files);
  }

  [[nodiscard]] Need need(const Moment& moment) const override {
    const bool is_due = moment.step == 0 || tree_clock(plan_, moment.time) >= next_clock_;
    return is_due || moment.output ? Need::phase_space : Need::nothing;
  }

  void observe(const Readout& seen) override {
    const std::optional<Moment::Output>& output = seen.moment.output;
    context_.shared->halos.reset();
    std::optional<CoreTracers> tracers;
    HaloCatalogue halos;
    context_.clock.time_on_host("tree_halos", [&] {
      finish_linking();
      HaloSpec spec = plan_.halos.value();
      spec.tracers = &tracers.emplace(make_tracers());
      spec.is_brief = !output;
      spec.with_members &= output.has_value();
      halos = Halos(plan_, spec, context_.device, scratch_.value())
                  .find(output ? output->time : seen.moment.time, seen.by_row());
    });
    context_.clock.time_on_host("link_trees", [&] {
      std::vector<CoreVote> votes = gather_votes(*tracers);
      schedule_after(halos);
      if (!plan_.ranks().is_first()) return;
      // The run goes on meanwhile, unless a library's caller might read the trees, or fork.
      if (output || context_.files == nullptr) return link(halos, votes);
      linking_ = std::async(std::launch::async, &TreeObserver::link, this, std::move(halos),
                            std::move(votes));
    });
    if (!output) return;
    add_peak_columns(branches_, halos);
    context_.shared->halos = std::move(halos);
  }

  void end() override {
    if (context_.files == nullptr || !plan_.ranks().is_first()) return;
    finish_linking();
    context_.clock.time_on_host("write_trees", [&] {
      const Forest forest(record_);
      write_trees(context_.files->to_write(kTreeFile), forest.trees(), record_.units().universe);
      section_ = tree_section(record_, forest);
    });
    // Without a snapshot, a continuation starts afresh.
    if (plan_.config.output.snapshots) return;
    context_.files->remove_when_finished(kNodeSpool);
    context_.files->remove_when_finished(kMergerSpool);
    branches_.clear();
  }

  void save(Entries& entries) override {
    static_assert(sizeof(Branch) == sizeof(Branch::core) + 56, "it must have no padding");
    finish_linking();
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(branches_.data());
    entries = {{"next_clock", next_clock_},
               {"interval", interval_},
               {"checks", checks_},
               {"finder", finder_keys(plan_)},
               {"branches", Entries::binary({bytes, bytes + branches_.size() * sizeof(Branch)})}};
    record_.save(entries);
  }

  void load(const Entries& entries) override {
    load_entry(entries, "next_clock", next_clock_);
    load_entry(entries, "interval", interval_);
    load_entry(entries, "checks", checks_);
    if (!plan_.ranks().is_first()) return;
    const std::vector<std::uint8_t>& bytes = entries.at("branches").get_binary();
    branches_.resize(bytes.size() / sizeof(Branch));
    std::ranges::copy(bytes, reinterpret_cast<std::uint8_t*>(branches_.data()));
    record_.load(entries);
  }

  void report(Results& results) const override {
    results.add(checks_);
    results.analyses.sections.push_back(section_);
  }

 private:
  [[nodiscard]] CoreTracers make_tracers() const {
    std::vector<std::uint64_t> indices, standings;
    indices.reserve(kCoreSize * branches_.size());
    for (const Branch& branch : branches_) {
      indices.insert(indices.end(), branch.core.begin(), branch.core.end());
      standings.push_back(branch.standing());
    }
    const Ranks& ranks = plan_.ranks();
    if (!ranks.are_several()) return {context_.device, indices, standings};
    return {context_.device, ranks.join(indices), ranks.join(standings)};
  }

  [[nodiscard]] std::vector<CoreVote> gather_votes(const CoreTracers& tracers) const {
    return plan_.ranks().are_several() ? plan_.ranks().join(tracers.votes()) : tracers.votes();
  }

  void schedule_after(const HaloCatalogue& halos) {
    const double clock = tree_clock(plan_, halos.time);
    check_interval(clock);
    interval_ = plan_.ranks().join(std::vector{tree_interval(plan_, halos)}).front();
    next_clock_ = next_tree_clock(plan_, clock, interval_);
  }

  void link(const HaloCatalogue& halos, const std::vector<CoreVote>& votes) {
    const double clock = tree_clock(plan_, halos.time);
    LinkedCatalogue linked =
        link_catalogue(branches_, votes, halos.subhalos.value(), record_.node_count(),
                       {clock, clock + kIntervalsSought * interval_});
    record_.add(halos, linked);
    branches_ = std::move(linked.branches);
  }

  void finish_linking() {
    if (linking_.valid()) linking_.get();
  }

  void check_interval(double clock) {
    const Config& config = plan_.config;
    if (!checks_.empty() || branches_.empty() || !config.is_users_choice("time.steps") ||
        clock < next_clock_ + 4 * interval_)
      return;
    record({Verdict::warning,
            "output.merger_trees: the trees can take a catalogue only after each of time.steps, "
            "which is too seldom to follow satellites on their orbits; leave that key out"},
           checks_, context_.log);
  }

  ObserverContext context_;
  const Plan& plan_;
  std::optional<Scratch> scratch_;
  double next_clock_ = 0, interval_ = 0;
  std::vector<Branch> branches_;
  TreeRecord record_;
  std::vector<Check> checks_;
  std::string section_;
  std::future<void> linking_;  ///< Until it has finished, the branches and the record are its own.
};

void check_trees(const Plan& plan) {
  if (plan.config.output.merger_trees && plan.config.time.runs_backwards())
    refuse("output.merger_trees: they need a run that goes forwards in time");
}

/// The halos' own observer counts what the search takes besides its scratch.
ObserverKind::Bytes bytes_of_trees(const Plan& plan, std::int64_t /*capacity*/) {
  if (!plan.config.output.merger_trees || !plan.halos) return {};
  return {.own = CoreTracers::bytes_for(most_branches(plan)),
          .scratch = Halos::scratch_bytes(plan, *plan.halos),
          .on_host = most_nodes(plan) * Forest::kBytesOfNode,
          .may_borrow = !kicks_from_mesh(plan)};
}

void check_saved_trees(const Plan& plan, const Entries& entries) {
  for (const Entries now = finder_keys(plan); const auto& [key, value] : now.items()) {
    if (const Entries& earlier = entries.at("finder").at(key); earlier != value) {
      refuse("output.{}: is {}, and was {}; it cannot change within output.merger_trees", key,
             value.dump(), earlier.dump());
    }
  }
  TreeRecord record(plan.universe);
  record.load(entries);
  record.require_spools(plan.config.output.dir);
}

const ObserverRegistration tree_observer_registration(
    {.name = "trees",
     .turn = 29,  // The halos' observer writes its catalogues.
     .files = {kTreeFile, kNodeSpool, kMergerSpool},
     .check = check_trees,
     .bytes = bytes_of_trees,
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       const bool is_wanted = context.plan.config.output.merger_trees && context.plan.halos;
       return is_wanted ? std::make_unique<TreeObserver>(context) : nullptr;
     },
     .describe = describe_trees,
     .check_saved = check_saved_trees});

}  // namespace
}  // namespace gpusim
