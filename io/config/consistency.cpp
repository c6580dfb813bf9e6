#include "io/config/consistency.hpp"

#include <fmt/core.h>

namespace gpusim::config {
namespace {

void require(const Document& document, const std::string& key, std::string_view by) {
  if (!document.entries.contains(key)) document.fail(key, fmt::format("missing; {} needs it", by));
}

void check_lpt(const Config& config, const Document& document) {
  constexpr std::string_view kind = "generate.kind = \"lpt\"";
  if (document.entries.contains("generate.count")) {
    document.fail("generate.count", fmt::format("{} takes per_side instead", kind));
  }
  require(document, "generate.per_side", kind);
  if (!config.cosmology) {
    document.fail("cosmology", fmt::format("missing; {} needs this table", kind));
  }
}

void check_uniform(const Document& document) {
  for (const char* key : {"generate.per_side", "generate.order", "generate.fixed",
                          "generate.paired", "generate.spectrum"}) {
    if (document.entries.contains(key)) {
      document.fail(key, R"(only for generate.kind = "lpt"; "uniform" takes count and seed)");
    }
  }
  require(document, "generate.count", "generate.kind = \"uniform\"");
}

}  // namespace

void check_consistency(const Config& config, const Document& document) {
  if (config.input && config.generate) {
    document.fail("generate", "give either [input] or [generate], not both");
  }
  if (!config.generate) {
    require(document, "input.file", "a config without [generate]");
    return;
  }
  if (config.generate->kind == GeneratorKind::lpt) {
    check_lpt(config, document);
  } else {
    check_uniform(document);
  }
  require(document, "box.size", "[generate]");
}

}  // namespace gpusim::config
