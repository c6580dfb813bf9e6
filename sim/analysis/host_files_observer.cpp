#include "io/checkpoint/entries.hpp"
#include "io/input/fault.hpp"
#include "sim/engine/run_observer.hpp"
#include "sim/external/host_model.hpp"

namespace gpusim {
namespace {

/// Keeps a run from going on in another host than it began in.
class HostFilesObserver final : public RunObserver {
 public:
  explicit HostFilesObserver(std::uint32_t checksum) : checksum_(checksum) {}
  void save(Entries& entries) override { entries = {{"checksum", checksum_}}; }

 private:
  std::uint32_t checksum_;
};

const ObserverRegistration host_files_registration(
    {.name = "host_files",
     .make = [](const ObserverContext& context) -> std::unique_ptr<RunObserver> {
       const HostModel& host = *context.plan.input->orbit.host;
       return host.files().empty() ? nullptr : std::make_unique<HostFilesObserver>(host.checksum());
     },
     .check_saved =
         [](const Plan& plan, const Entries& entries) {
           if (entries.at("checksum") == plan.input->orbit.host->checksum()) return;
           refuse(
               "cannot resume the run in {}: a file of [external.NAME] has changed; put it back, "
               "or start a new run from the last snapshot",
               plan.config.output.dir.string());
         }});

}  // namespace
}  // namespace gpusim
