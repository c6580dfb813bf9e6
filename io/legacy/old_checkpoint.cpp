#include "io/legacy/old_checkpoint.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

#include <nlohmann/json.hpp>

// The state of version 1 is a sequence of raw values, in which a text or a list follows its length.
// The functions here are that release's structs, field by field, under the names of today's
// entries. They rely on the items of a braced list being evaluated in order.

namespace gpusim::legacy {
namespace {

using Json = nlohmann::json;

class StateBytes {
 public:
  explicit StateBytes(std::string_view bytes) : rest_(bytes) {}

  /// `padding` is the number of unused bytes that follow the value.
  template <class T>
  T raw(std::size_t padding = 0) {
    T value;
    std::memcpy(&value, take(sizeof value + padding).data(), sizeof value);
    return value;
  }

  double real() { return raw<double>(); }
  std::int64_t whole() { return raw<std::int64_t>(); }
  bool flag(std::size_t padding = 0) { return raw<std::uint8_t>(padding) != 0; }
  std::array<double, 3> vector() { return raw<std::array<double, 3>>(); }
  std::string text() { return std::string(take(raw<std::uint64_t>())); }

  Json list(Json (*read_item)(StateBytes&)) {
    Json items = Json::array();
    for (auto left = raw<std::uint64_t>(); left > 0; --left) items.push_back(read_item(*this));
    return items;
  }

  /// A std::optional has its flag after its value.
  Json if_set(Json value, std::size_t padding) { return flag(padding) ? std::move(value) : Json(); }

 private:
  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw std::runtime_error("the checkpoint's state ends too soon");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  std::string_view rest_;
};

template <class T>
Json number(StateBytes& in) {
  return in.raw<T>();
}

Json scales(StateBytes& in) {
  const auto values = in.raw<std::array<double, 6>>();  // The last three follow from the others.
  return {{"length", values[0]}, {"momentum", values[1]}, {"quantum", values[2]}};
}

/// It has no memory of the last adaptive step, so the next one is as cautious as a run's first.
Json propagator(StateBytes& in) {
  return {{"step", in.whole()},
          {"interval", in.whole()},
          {"time", in.real()},
          {"kicked_to", in.real()},
          {"long_range_kicked_to", in.real()},
          {"long_step_end", in.real()}};
}

Json diagnostics_row(StateBytes& in) {
  return {{"step", in.whole()},
          {"time", in.real()},
          {"kinetic", in.real()},
          {"potential", in.real()},
          {"balance", in.real()},
          {"momentum", in.vector()},
          {"angular_momentum", in.vector()},
          {"force_error", in.if_set(in.real(), 7)}};
}

Json check(StateBytes& in) { return {{"verdict", in.raw<std::int32_t>()}, {"text", in.text()}}; }

Json power_bin(StateBytes& in) {
  return {{"k", in.real()}, {"power", in.real()}, {"modes", in.whole()}};
}

Json spectrum(StateBytes& in) {
  return {
      {"time", in.real()}, {"measured", in.list(power_bin)}, {"linear", in.list(number<double>)}};
}

Json halo(StateBytes& in) {
  return {{"length", in.whole()}, {"mass", in.real()}, {"position", in.vector()}};
}

Json mass_bin(StateBytes& in) { return {{"mass", in.real()}, {"halos", in.whole()}}; }

Json halo_summary(StateBytes& in) {
  return {{"time", in.real()},
          {"count", in.whole()},
          {"members", in.whole()},
          {"longest", in.list(halo)},
          {"bins", in.list(mass_bin)}};
}

Json picture(StateBytes& in) {
  return {{"file", in.text()},
          {"info",
           {{"time", in.real()},
            {"size", in.raw<std::int32_t>(4)},
            {"left", in.real()},
            {"bottom", in.real()},
            {"width", in.real()},
            {"darkest", in.real()},
            {"brightest", in.real()}}}};
}

Json exposure(StateBytes& in) {
  return {{"frame",
           {{"left", in.raw<float>()}, {"bottom", in.raw<float>()}, {"width", in.raw<float>()}}},
          {"darkest", in.raw<std::int32_t>()},
          {"brightest", in.raw<std::int32_t>()}};
}

Json observers(StateBytes& in) {
  Json all;
  all["outputs_done"] = in.whole();
  all["diagnostics"]["rows"] = in.list(diagnostics_row);
  all["resolution"]["checks"] = in.list(check);
  all["spectra"]["results"] = in.list(spectrum);
  all["spectra"]["checks"] = Json::array();
  in.text();  // The source of the linear spectrum, which follows from the config.
  all["halos"]["results"] = in.list(halo_summary);
  all["pictures"]["results"] = in.list(picture);
  all["spectra"]["initial"] = in.list(power_bin);
  all["film"]["exposure"] = in.if_set(exposure(in), 3);
  all["diagnostics"]["kinetic_integral"] = {
      {"time", in.real()}, {"kinetic", in.real()}, {"integral", in.real()}};
  return all;
}

Json stage_call(StateBytes& in) {
  return {{"step", in.whole()},
          {"stage", in.text()},
          {"variant", in.text()},
          {"ms", in.real()},
          {"bytes", in.raw<std::uint64_t>()},
          {"in_loop", in.flag()}};
}

Json stage_spread(StateBytes& in) {
  return {{"stage", in.text()},   {"in_loop", in.flag()},     {"least_ms", in.real()},
          {"mean_ms", in.real()}, {"greatest_ms", in.real()}, {"mean_bytes", in.real()}};
}

Json timings(StateBytes& in) {
  return {{"calls", in.list(stage_call)},
          {"loop_ms", in.real()},
          {"wall_s", in.real()},
          {"spreads", in.list(stage_spread)}};
}

}  // namespace

Json upgrade_checkpoint(std::string_view state) {
  StateBytes in(state);
  Json entries = {{"config", in.text()},
                  {"start_hash", in.raw<std::uint64_t>()},
                  {"labels_hash", in.raw<std::uint64_t>()},
                  {"scales", scales(in)},
                  {"propagator", propagator(in)},
                  {"observers", observers(in)},
                  {"timings", timings(in)},
                  {"count", in.whole()},
                  {"piece_sums", in.list(number<std::uint32_t>)},
                  {"warnings", Json::array()}};
  constexpr int kWarning = 1;
  for (const Json& one : entries["observers"]["resolution"]["checks"]) {
    if (one["verdict"] == kWarning) entries["warnings"].push_back(one["text"]);
  }
  return entries;
}

std::vector<std::string> event_warnings(const nlohmann::json& entries) {
  auto texts = entries.value("warnings", std::vector<std::string>());
  std::erase_if(texts, [](const std::string& text) {
    return text.starts_with("the lightcone's observer is at a = 1");
  });
  return texts;
}

}  // namespace gpusim::legacy
