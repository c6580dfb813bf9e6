#include "sim/analysis/checks.hpp"
#include "sim/analysis/power_accuracy.hpp"
#include "sim/analysis/result_entries.hpp"
#include "sim/engine/run_observer.hpp"

namespace gpusim {

namespace {

/// Says at the start whether the mesh and the softening suit the particles, and how far P(k)
/// will be good.
class ResolutionObserver final : public RunObserver {
 public:
  explicit ResolutionObserver(const ObserverContext& context) : context_(context) {}

  [[nodiscard]] Need need(const Moment& /*moment*/) const override { return Need::nothing; }
  void observe(const Readout& /*seen*/) override {}

  void begin(const ParticleStore& /*particles*/) override {
    for (const Check& check : check_resolution(context_.plan)) record(check, checks_, context_.log);
    if (const std::optional<Check> check = check_power_accuracy(context_.plan)) {
      if (check->verdict == Verdict::note) context_.log.note("accuracy: " + check->text);
      record(*check, checks_, context_.log);
    }
  }

  void save(Entries& entries) override { entries["checks"] = checks_; }
  void load(const Entries& entries) override { load_entry(entries, "checks", checks_); }
  void report(Results& results) const override { results.add(checks_); }

 private:
  ObserverContext context_;
  std::vector<Check> checks_;
};

const ObserverRegistration resolution_observer_registration(
    {.name = "resolution",
     .turn = 0,
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       return std::make_unique<ResolutionObserver>(context);
     }});

}  // namespace

}  // namespace gpusim
