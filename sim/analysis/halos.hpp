#pragma once

#include "io/output/halo_file.hpp"
#include "io/report/findings.hpp"
#include "kernels/analysis/halo_finder.hpp"
#include "sim/analysis/subject.hpp"

namespace gpusim {

/// Finds halos, and gives them in the run's units.
class Halos {
 public:
  Halos(const Subject& subject, Device& device, Scratch scratch);

  /// Throws InputError if the finder cannot take this run.
  static void check(const Setup& setup);

  HaloCatalogue find(double time, const ReadoutSource& source);

 private:
  Subject subject_;
  HaloFinder finder_;
};

HaloFinding summarise_halos(const HaloCatalogue& halos);

}  // namespace gpusim
