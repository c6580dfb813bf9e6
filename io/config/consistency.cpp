#include "io/config/consistency.hpp"

#include <bit>

#include <fmt/format.h>

#include "io/config/value_names.hpp"

namespace gpusim::config {
namespace {

void require(const Document& document, const std::string& key, std::string_view by) {
  if (!document.entries.contains(key)) document.fail(key, fmt::format("missing; {} needs it", by));
}

void forbid(const Document& document, std::initializer_list<const char*> keys,
            std::string_view problem) {
  for (const char* key : keys) {
    if (document.entries.contains(key)) document.fail(key, problem);
  }
}

void check_orbit(const MergerConfig& merger, const Document& document) {
  if (merger.pericentre > merger.separation) {
    document.fail("generate.pericentre", fmt::format("{} is beyond generate.separation, {}",
                                                     merger.pericentre, merger.separation));
  }
  const double e = merger.eccentricity;
  if (merger.separation * (1 - e) > merger.pericentre * (1 + e) * (1 + 1e-9)) {
    document.fail("generate.separation",
                  fmt::format("{} is beyond the orbit's apocentre, {:.6g}", merger.separation,
                              merger.pericentre * (1 + e) / (1 - e)));
  }
}

void check_galaxy(const GenerateConfig& generate, const Document& document) {
  forbid(document, {"generate.count", "generate.mass", "generate.radius", "generate.truncation"},
         "each part of a galaxy has its own, as in generate.halo = {mass = 1, radius = 1, count = "
         "1000}");
  if (!generate.halo && !generate.disc && !generate.bulge)
    document.fail("generate.kind", "a galaxy needs generate.halo, generate.disc or generate.bulge");
  const auto require_part = [&](const std::string& part) {
    for (const char* key : {".mass", ".radius", ".count"}) require(document, part + key, part);
  };
  if (generate.halo) require_part("generate.halo");
  if (generate.bulge) require_part("generate.bulge");
  if (generate.disc) {
    require_part("generate.disc");
    require(document, "generate.disc.height", "generate.disc");
  }
  const auto check_angles = [&](const char* key, const std::vector<double>& angles) {
    if (angles.empty() || angles.size() == (generate.merger ? 2 : 1)) return;
    document.fail(key, generate.merger ? "expected an angle for each galaxy, as in [0, 60]"
                                       : "expected one angle; generate.separation makes two discs");
  };
  check_angles("generate.inclination", generate.inclination);
  check_angles("generate.node_angle", generate.node_angle);
}

void forbid_galaxy(const Document& document) {
  for (const auto& [key, entry] : document.entries) {
    for (const char* name : {"halo.", "disc.", "bulge.", "inclination", "node_angle"}) {
      if (key.starts_with(std::string("generate.") + name))
        document.fail(key, R"(only for generate.kind = "galaxy")");
    }
  }
}

void check_generator(const Config& config, const GenerateConfig& generate,
                     const Document& document) {
  const std::string kind =
      fmt::format("generate.kind = \"{}\"", name_in(generator_names, generate.kind));
  const bool is_galaxy = generate.kind == GeneratorKind::galaxy;
  is_galaxy ? check_galaxy(generate, document) : forbid_galaxy(document);
  if (generate.kind == GeneratorKind::lpt) {
    forbid(document, {"generate.count"}, kind + " takes per_side instead");
    if (!generate.noise && (!config.accuracy || !config.accuracy->power))
      require(document, "generate.per_side", kind + ", without accuracy.power,");
    if (!config.cosmology) {
      document.fail("cosmology", fmt::format("missing; {} needs this table", kind));
    }
  } else {
    forbid(document,
           {"generate.per_side", "generate.order", "generate.fixed", "generate.paired",
            "generate.spectrum", "generate.normalise", "generate.spectrum_redshift",
            "generate.noise", "generate.f_nl"},
           R"(only for generate.kind = "lpt"; the others take count and seed)");
    if (!is_galaxy) require(document, "generate.count", kind);
  }
  if (!generate.is_isolated()) {
    forbid(document,
           {"generate.mass", "generate.radius", "generate.truncation", "generate.separation",
            "generate.position", "generate.velocity"},
           R"(only for generate.kind = "plummer", "hernquist", "king" or "nfw")");
    require(document, "box.size", kind);
  }
  if (generate.kind == GeneratorKind::king) {
    forbid(document, {"generate.truncation"}, kind + " has an edge of its own, which w0 sets");
  } else {
    forbid(document, {"generate.w0"}, R"(only for generate.kind = "king")");
  }
  if (generate.merger) {
    check_orbit(*generate.merger, document);
  } else {
    forbid(document, {"generate.pericentre", "generate.eccentricity", "generate.mass_ratio"},
           "only for two spheres or galaxies, which generate.separation asks for");
  }
}

void check_method(const Config& config, const Document& document) {
  const GravityConfig& gravity = config.gravity;
  const std::string method =
      fmt::format("gravity.method = \"{}\"", name_in(method_names, gravity.method));
  if (gravity.method == GravityMethod::pm && !gravity.softening.empty()) {
    document.fail("gravity.softening",
                  fmt::format("not for {}, which its mesh softens; leave it out, or choose treepm, "
                              "tree or direct",
                              method));
  }
  if (config.output.density && !gravity.has_mesh() && gravity.method != GravityMethod::automatic) {
    document.fail("output.fields", fmt::format("\"density\" is the mesh, and {} has none", method));
  }
}

void check_lightcone(const LightconeConfig& cone, const Document& document) {
  require(document, "lightcone.redshift", "[lightcone]");
  if (cone.nside && !std::has_single_bit(static_cast<unsigned>(*cone.nside)))
    document.fail("lightcone.nside", fmt::format("expected a power of two, not {}", *cone.nside));
  if (!cone.source_redshifts.empty())
    require(document, "lightcone.nside", "lightcone.source_redshifts");
  if (!cone.has_particles() && !cone.halos)
    require(document, "lightcone.nside", "a cone without particles or halos");
  if (cone.source_redshifts.size() > 64)
    document.fail("lightcone.source_redshifts", "the limit is 64");
  for (const double source : cone.source_redshifts) {
    if (source <= *cone.redshift) continue;
    document.fail("lightcone.source_redshifts",
                  fmt::format("{} is beyond lightcone.redshift, {}", source, *cone.redshift));
  }
}

void check_accuracy(const AccuracyConfig& accuracy, const Document& document) {
  if (accuracy.power) require(document, "accuracy.k", "accuracy.power");
  if (accuracy.k) require(document, "accuracy.power", "accuracy.k");
  if (!accuracy.power && !accuracy.halo_members)
    document.fail("accuracy", "give power and k, or halo_members, or all three");
}

}  // namespace

void check_consistency(const Config& config, const Document& document) {
  if (config.input && config.generate) {
    document.fail("generate", "give either [input] or [generate], not both");
  }
  if (config.generate) {
    check_generator(config, *config.generate, document);
  } else if (!config.zoom) {
    require(document, "input.file", "a config without [generate]");
  }
  check_method(config, document);
  if (const int bytes = config.particles.bytes; bytes != 8 && bytes != 12)
    document.fail("particles.bytes", fmt::format("expected 12 or 8, not {}", bytes));
  if (config.accuracy) check_accuracy(*config.accuracy, document);
  if (config.lightcone) check_lightcone(*config.lightcone, document);
  if (config.cosmology && config.cosmology->m_nu.size() > 3)
    document.fail("cosmology.m_nu", "there are no more than three neutrinos");
  if (config.has_individual_steps() && config.gravity.method == GravityMethod::pm) {
    document.fail("time.stepping",
                  "a mesh finds all forces at once, so \"individual\" is not for gravity.method = "
                  "\"pm\"; leave it out, or choose treepm, tree or direct");
  }
}

}  // namespace gpusim::config
