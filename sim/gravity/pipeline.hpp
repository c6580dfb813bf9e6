#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "io/config/config.hpp"
#include "io/log.hpp"
#include "kernels/stages/registry.hpp"

namespace gpusim {

/// A variant for each stage, all of which run on one kind of device.
class Pipeline {
 public:
  /// The fastest known.
  explicit Pipeline(DeviceKind kind, ShuffleSettings shuffle = {});

  /// The same with another variant for one stage.
  [[nodiscard]] Pipeline with(std::string_view stage, std::string_view name) const;

  [[nodiscard]] const Variant& operator[](std::string_view stage) const;
  [[nodiscard]] DeviceKind kind() const { return kind_; }
  [[nodiscard]] const Mapping& mapping() const;
  [[nodiscard]] bool reorders() const { return (*this)[OrderStage::kKey].reorders; }
  [[nodiscard]] std::map<std::string, std::string> names() const;

  /// As "layout soa, convert staged, ...". Given a problem, only the stages that it has.
  [[nodiscard]] std::string summary(const Problem* problem = nullptr) const;

  /// What stepping with it takes on the device, the particles included.
  [[nodiscard]] std::uint64_t bytes_for(const Problem& problem,
                                        const ColumnSpecs& declared = {}) const;

  template <class Interface>
  [[nodiscard]] std::unique_ptr<Interface> make(Device& device, const Problem& problem) const {
    std::unique_ptr<Stage> stage = make(Interface::kKey, device, problem);
    return std::unique_ptr<Interface>(static_cast<Interface*>(stage.release()));
  }

 private:
  std::unique_ptr<Stage> make(std::string_view stage, Device& device, const Problem& problem) const;

  DeviceKind kind_;
  ShuffleSettings shuffle_;
  std::map<std::string_view, const Variant*> variants_;
};

/// The names that the config check accepts.
PipelineChoices pipeline_choices();

/// The config's variants, and defaults for the rest. A variant that only a GPU has gives way to its
/// CPU counterpart under device = "auto", and is an InputError under "cpu".
Pipeline choose_pipeline(const Config& whole, DeviceKind kind, const Log& log);

}  // namespace gpusim
