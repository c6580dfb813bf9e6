#include "sim/gravity/pipeline.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "io/error.hpp"
#include "kernels/stages/in_sections.hpp"
#include "layouts/catalogue.hpp"
#include "sim/gravity/gravity.hpp"

namespace gpusim {

Pipeline::Pipeline(DeviceKind kind, ShuffleSettings shuffle) : kind_(kind), shuffle_(shuffle) {
  for (const std::string& stage : stage_keys()) variants_[stage] = &default_variant(stage, kind);
}

Pipeline Pipeline::with(std::string_view stage, std::string_view name) const {
  Pipeline changed = *this;
  const Variant* variant = find_variant(stage, name, kind_);
  if (variant == nullptr) {
    throw std::logic_error(fmt::format("no {} called {} on the {}", stage, name, kind_name(kind_)));
  }
  changed.variants_.at(stage) = variant;
  return changed;
}

const Variant& Pipeline::operator[](std::string_view stage) const { return *variants_.at(stage); }

const Mapping& Pipeline::mapping() const { return find_mapping((*this)[kLayoutKey].name); }

std::unique_ptr<Stage> Pipeline::make(std::string_view stage, Device& device,
                                      const Problem& problem) const {
  const Variant& variant = (*this)[stage];
  const StageContext context{device, problem, mapping(), shuffle_};
  return problem.is_compact() ? make_in_sections(variant, context) : variant.make(context);
}

std::map<std::string, std::string> Pipeline::names() const {
  std::map<std::string, std::string> names;
  for (const auto& [stage, variant] : variants_) names.emplace(stage, variant->name);
  return names;
}

std::string Pipeline::summary(const Problem* problem) const {
  std::string text;
  for (const std::string& stage : stage_keys()) {
    if (problem != nullptr && !stage_acts(stage, *problem)) continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", stage, (*this)[stage].name);
  }
  return text;
}

std::uint64_t Pipeline::bytes_for(const Problem& problem, const ColumnSpecs& declared) const {
  std::uint64_t bytes =
      ParticleStore::bytes_for(mapping(), problem.count, problem.format().with(declared)) +
      Workspace::bytes_for(problem, mapping(), reorders()) + gravity_bytes(kind_, problem) +
      section_bytes((*this)[GatherStage::kKey], kind_, problem);
  for (const auto& [stage, variant] : variants_) {
    if (variant->extra_bytes != nullptr && stage_acts(stage, problem))
      bytes += variant->extra_bytes(problem);
  }
  return bytes;
}

PipelineChoices pipeline_choices() {
  PipelineChoices choices;
  for (const std::string& stage : stage_keys()) {
    for (const Variant& variant : list_variants(stage)) choices[stage].emplace_back(variant.name);
  }
  return choices;
}

Pipeline choose_pipeline(const Config& whole, DeviceKind kind, const Log& log) {
  const PipelineConfig& config = whole.pipeline;
  Pipeline pipeline(kind, {config.shuffle_seed, config.shuffle_every});
  // Without a mesh, all the work is done on a copy that has an order of its own.
  if (!whole.gravity.has_mesh()) pipeline = pipeline.with(OrderStage::kKey, "input");
  for (const auto& [stage, name] : config.variants) {
    if (find_variant(stage, name, kind) != nullptr) {
      pipeline = pipeline.with(stage, name);
      continue;
    }
    const Variant* on_gpu = find_variant(stage, name, DeviceKind::gpu);
    if (on_gpu == nullptr) {
      throw InputError(fmt::format("pipeline.{} = \"{}\" runs only on the CPU", stage, name));
    }
    const std::string_view counterpart =
        on_gpu->cpu_counterpart.empty() ? pipeline[stage].name : on_gpu->cpu_counterpart;
    if (config.device == DeviceChoice::cpu) {
      throw InputError(fmt::format(
          R"(pipeline.{} = "{}" runs only on a GPU, and pipeline.device is "cpu": use "{}")", stage,
          name, counterpart));
    }
    log.note(fmt::format(R"(pipeline.{} = "{}" needs a GPU: running "{}" in its place)", stage,
                         name, counterpart));
    pipeline = pipeline.with(stage, counterpart);
  }
  return pipeline;
}

}  // namespace gpusim
