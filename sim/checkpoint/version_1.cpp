#include "sim/checkpoint/version_1.hpp"

#include "io/checkpoint/archive.hpp"
#include "io/checkpoint/entries.hpp"
#include "sim/checkpoint/run_state.hpp"

namespace gpusim {

// Version 1 holds these as raw bytes. To add a field to one, first give this file its old form.
static_assert(sizeof(DiagnosticsRow) == 104 && sizeof(PictureInfo) == 56 &&
              sizeof(HaloResult::Halo) == 40 && sizeof(HaloResult::Bin) == 16 &&
              sizeof(std::optional<Exposure>) == 24);

static void read_spectrum(Archive& archive, PowerSpectrum& spectrum) {
  struct Bin {
    double k, power;
    std::int64_t modes;
  };
  std::vector<Bin> bins;
  archive(bins);
  for (const Bin& bin : bins) spectrum.push_back({bin.k, bin.power, bin.modes});
}

static void transfer_fields(Archive& archive, Check& check) { archive(check.verdict, check.text); }

static void transfer_fields(Archive& archive, SpectrumResult& result) {
  archive(result.time);
  read_spectrum(archive, result.measured);
  archive(result.linear);
}

static void transfer_fields(Archive& archive, HaloResult& result) {
  archive(result.time, result.count, result.members, result.longest, result.bins);
}

static void transfer_fields(Archive& archive, PictureResult& result) {
  archive(result.file, result.info);
}

static void transfer_fields(Archive& archive, StageCall& call) {
  archive(call.step, call.stage, call.variant, call.ms, call.bytes, call.in_loop);
}

static void transfer_fields(Archive& archive, StageSpread& spread) {
  archive(spread.stage, spread.in_loop, spread.least_ms, spread.mean_ms, spread.greatest_ms,
          spread.mean_bytes);
}

Entries migrate_version_1(const std::string& bytes) {
  std::string config;
  std::uint64_t start_hash = 0;
  std::uint64_t labels_hash = 0;
  std::array<double, 6> scales{};  // Length, momentum and quantum, and what follows from them.
  RunState state;
  AnalysisResults& analyses = state.analysis.analyses;
  RunHistory history;
  std::int64_t count = 0;
  std::vector<std::uint32_t> piece_sums;

  Archive archive(bytes);
  archive(config, start_hash, labels_hash, scales);
  archive(state.step, state.interval, state.time, state.kicked_to, state.far_kicked_to,
          state.far_end, state.outputs_done, state.diagnostics);
  archive(analyses.checks, analyses.spectra, analyses.linear_source, analyses.halos,
          analyses.pictures);
  read_spectrum(archive, state.analysis.initial_spectrum);
  archive(state.analysis.film);
  archive(state.kinetic_time, state.kinetic, state.kinetic_integral);
  archive(history.calls, history.loop_ms, history.wall_s, history.spreads, count, piece_sums);

  Entries entries = entries_of(state);
  entries.update(
      {{"config", config},
       {"start_hash", start_hash},
       {"labels_hash", labels_hash},
       {"scales", {{"length", scales[0]}, {"momentum", scales[1]}, {"quantum", scales[2]}}},
       {"count", count},
       {"piece_sums", piece_sums},
       {"timings", entries_of(history)}});
  for (const Check& check : analyses.checks) {
    if (check.verdict == Verdict::warning) entries["warnings"].push_back(check.text);
  }
  return entries;
}

}  // namespace gpusim
