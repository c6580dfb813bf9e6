#include <algorithm>
#include <cmath>

#include "io/input/fault.hpp"
#include "io/input/spectrum_table.hpp"
#include "kernels/initial/generate.hpp"
#include "sim/cosmology/background.hpp"
#include "sim/cosmology/neutrino_response.hpp"
#include "sim/cosmology/spectrum_shape.hpp"
#include "sim/cosmology/tabulated_spectrum.hpp"
#include "sim/plan/survey/six_digits.hpp"
#include "sim/plan/survey/stages.hpp"

namespace gpusim {
namespace {

struct Sigma8Range {
  double low, high;
  [[nodiscard]] bool holds(double sigma8) const { return sigma8 >= low && sigma8 <= high; }
};

/// Outside the first, a table must be confirmed by cosmology.sigma8. Outside the second that is not
/// enough, because a written config.toml states whatever sigma8 its table had.
constexpr Sigma8Range kUsual{0.55, 1.25};
constexpr Sigma8Range kPlausible{0.3, 2};
constexpr double kLargestSigma8 = 10;  ///< That the config takes.

/// The lattice's longest and shortest waves, in h/Mpc.
struct Modes {
  double lowest_k, highest_k;
};

Modes lattice_modes(const GenerateConfig& generate, const Universe& universe) {
  const double fundamental = 2 * M_PI / (universe.box_size * length_unit_in_mpc(universe));
  LptSpec lattice;
  lattice.per_side = static_cast<int>(generate.per_side);
  return {fundamental, fundamental * std::sqrt(3.0) * lattice.highest_wave_number()};
}

/// D(1) / D(a).
double growth_since(double redshift, const Cosmology& cosmology) {
  const Background background(cosmology);
  return background.growth(1).first / background.growth(1 / (1 + redshift)).first;
}

void check_coverage(const SpectrumTable& table, Modes modes, const std::string& name) {
  constexpr double kRounding = TabulatedSpectrum::kRounding;
  const auto& [k, power] = table;
  if (k.front() > modes.lowest_k * kRounding || k.back() * kRounding < modes.highest_k) {
    refuse(
        "{}: generate.spectrum covers k = {:g} to {:g} h/Mpc, and this lattice needs {:g} to {:g}",
        name, k.front(), k.back(), modes.lowest_k, modes.highest_k);
  }
  // A spectrum that has died away may underflow. Any other zero would take modes out.
  const double negligible = 1e-8 * std::ranges::max(power);
  for (std::size_t row = 1; row < k.size(); ++row) {
    if (k[row] <= modes.lowest_k * kRounding || k[row - 1] * kRounding >= modes.highest_k) continue;
    const auto [less, more] = std::minmax(power[row - 1], power[row]);
    if (less == 0 && (more > negligible || k[row - 1] <= modes.lowest_k)) {
      refuse("{}: P(k) is 0 at k = {:g} h/Mpc, and this lattice needs {:g} to {:g}", name,
             k[power[row - 1] == 0 ? row - 1 : row], modes.lowest_k, modes.highest_k);
    }
  }
}

/// Empty for a power spectrum.
std::string shape_objection(SpectrumShape shape, const Cosmology& cosmology) {
  switch (shape) {
    case SpectrumShape::power_spectrum:
      break;
    case SpectrumShape::transfer_function:
      return "has the shape of a transfer function, not of P(k); give the matter power spectrum, "
             "or k^n_s T(k)^2 with generate.normalise = true";
    case SpectrumShape::dimensionless:
      return "has the shape of Delta^2 = k^3 P / (2 pi^2), not of P(k); give 2 pi^2 Delta^2 / k^3";
    case SpectrumShape::without_h:
      return fmt::format(
          "turns over at too low a k for omega_m = {:g} and h = {:g}; if k is in 1/Mpc, give k / h "
          "and P h^3, and otherwise give the table's own cosmology.omega_m and cosmology.h",
          cosmology.omega_m, cosmology.h);
  }
  return {};
}

/// A fault of the table that generate.check_spectrum = false lets pass.
void object_to(const std::string& fault, bool is_refused, Remarks& remarks) {
  if (is_refused) throw InputError(fault);
  remarks.warn("{}", fault);
}

/// A wrong shape alone could be meant. With a wrong amplitude too, it is another quantity.
bool check_shape(const TabulatedSpectrum& spectrum, double sigma8, const Cosmology& cosmology,
                 bool is_strict, const std::string& name, Remarks& remarks) {
  const SpectrumShape shape = recognise_shape(spectrum, cosmology);
  if (shape == SpectrumShape::power_spectrum) return true;
  const std::string message = fmt::format("{}: generate.spectrum, with sigma8 = {:.4g}, {}", name,
                                          sigma8, shape_objection(shape, cosmology));
  object_to(message, is_strict && shape != SpectrumShape::without_h && !kPlausible.holds(sigma8),
            remarks);
  return shape == SpectrumShape::without_h;
}

/// CLASS's header is certain. Other comments count where the amplitude bears them out.
void check_redshift(const SpectrumFile& file, double own_sigma8, double given,
                    const Cosmology& cosmology, const std::string& name, Remarks& remarks) {
  if (!file.redshift || nearly_equal(1 + file.redshift->value, 1 + given, 1e-3)) return;
  const std::string message = fmt::format(
      "{0}: the header says that the table is for redshift {1:g}, not {2:g}; set "
      "generate.spectrum_redshift = {1:g}",
      name, file.redshift->value, given);
  if (file.redshift->is_certain) throw InputError(message);
  if (kUsual.holds(own_sigma8 * growth_since(file.redshift->value, cosmology)))
    remarks.warn("{}", message);
}

void check_amplitude(double sigma8, std::optional<double> stated, bool is_strict,
                     const std::string& name, Remarks& remarks) {
  constexpr double kTwoDigits = 0.01;
  constexpr std::string_view kRemedy =
      "set generate.normalise = true to scale it to cosmology.sigma8, or, if it is for another "
      "redshift, generate.spectrum_redshift";
  if (!kPlausible.holds(sigma8)) {
    const std::string message =
        fmt::format("{}: generate.spectrum has sigma8 = {:.4g} today, which is implausible; {}",
                    name, sigma8, kRemedy);
    object_to(message, is_strict && sigma8 > kLargestSigma8, remarks);
  } else if (stated && !nearly_equal(*stated, sigma8, kTwoDigits)) {
    remarks.warn(
        "{}: generate.spectrum has sigma8 = {:.4g} today, and is used as it is, though "
        "cosmology.sigma8 = {:g}; {}",
        name, sigma8, *stated, kRemedy);
  } else if (!stated && !kUsual.holds(sigma8)) {
    remarks.warn(
        "{0}: generate.spectrum has sigma8 = {1:.4g} today, which is unusual; if that is meant, "
        "state cosmology.sigma8 = {1:.4g}; if not, {2}",
        name, sigma8, kRemedy);
  }
}

void check_sampling(const TabulatedSpectrum& spectrum, Modes modes, const std::string& name,
                    Remarks& remarks) {
  constexpr double kLargestError = 0.03;
  const double error = spectrum.interpolation_error(modes.lowest_k, modes.highest_k);
  if (error <= kLargestError) return;
  remarks.warn(
      "{}: generate.spectrum has too few rows: between them, ln P(k) is uncertain by about {:.2g}; "
      "give 20 rows or more for each factor of ten in k",
      name, error);
}

/// Checks that it is a P(k) that covers the lattice's modes, and scales it to z = 0 or to sigma8.
TabulatedSpectrum load_spectrum_table(const Config& request, const Universe& universe,
                                      Remarks& remarks) {
  const GenerateConfig& generate = *request.generate;
  const Cosmology& cosmology = *universe.cosmology;
  const std::string name = generate.spectrum_table->string();
  const SpectrumFile file = read_spectrum_file(*generate.spectrum_table);
  const Modes modes = lattice_modes(generate, universe);
  check_coverage(file.table, modes, name);

  TabulatedSpectrum spectrum(file.table, cosmology);
  const double own = spectrum.sigma8();
  if (!std::isnormal(own)) refuse("{}: generate.spectrum has sigma8 = {}", name, own);
  const double grown = own * growth_since(generate.spectrum_redshift, cosmology);
  if (!generate.normalise)
    check_redshift(file, own, generate.spectrum_redshift, cosmology, name, remarks);
  if (check_shape(spectrum, grown, cosmology, generate.check_spectrum, name, remarks) &&
      !generate.normalise) {
    check_amplitude(grown, request.cosmology->sigma8, generate.check_spectrum, name, remarks);
  }
  check_sampling(spectrum, modes, name, remarks);

  const double today = generate.normalise ? cosmology.sigma8 : grown;
  spectrum.multiply_power(std::pow(today / own, 2));
  std::string line = fmt::format("spectrum: {} rows", file.table.k.size());
  if (const auto index = spectrum.spectral_index()) line += fmt::format(" of k^{:.3g}", *index);
  line += fmt::format(", with sigma8 = {:.4g}", own);
  if (generate.normalise) {
    line += fmt::format("; normalised to {:.4g}", today);
  } else if (generate.spectrum_redshift != 0) {
    line += fmt::format(" at redshift {:g}, and {:.4g} today", generate.spectrum_redshift, today);
  }
  remarks.note("{}", line);
  return spectrum;
}

}  // namespace

LinearTheory resolve_linear_theory(const Config& request, const Universe& universe,
                                   Remarks& remarks) {
  LinearTheory linear{universe.cosmology.value(), length_unit_in_mpc(universe)};
  if (linear.cosmology.has_massive_neutrinos())
    linear.neutrinos = std::make_shared<const NeutrinoResponse>(linear.cosmology);
  if (!request.generates_lpt()) return linear;
  const GenerateConfig& generate = *request.generate;
  if (!generate.spectrum_table) {
    if (generate.spectrum_redshift != 0)
      remarks.warn("generate.spectrum_redshift has no effect without a table");
    return linear;
  }
  linear.table =
      std::make_shared<const TabulatedSpectrum>(load_spectrum_table(request, universe, remarks));
  linear.table_redshift = generate.spectrum_redshift;
  linear.is_normalised = generate.normalise;
  if (!generate.normalise)
    linear.cosmology.sigma8 = std::min(to_six_digits(linear.table->sigma8()), kLargestSigma8);
  return linear;
}

}  // namespace gpusim
