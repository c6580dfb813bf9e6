#include <array>

#include "kernels/initial/third_order.cuh"

// With T and W the tidal tensors of the first- and second-order sources, those of third order are
// det T, (tr T tr W - T_ij W_ij) / 2 and e_ijl T_jk W_lk. The particles' six fields hold T until
// the sources are made, and W passes by one component at a time.

namespace gpusim::lpt {
namespace {

/// In the order of a Symmetric's members.
constexpr std::array<Tide, 6> kComponents{{{{1, 0, 0}, {}},
                                           {{0, 1, 0}, {}},
                                           {{0, 0, 1}, {}},
                                           {{}, {1, 0, 0}},
                                           {{}, {0, 1, 0}},
                                           {{}, {0, 0, 1}}}};

struct Symmetric {
  Vec3 diagonal;  ///< xx, yy, zz
  Vec3 off;       ///< yz, zx, xy

  [[nodiscard]] GPUSIM_HD float trace() const { return diagonal.x + diagonal.y + diagonal.z; }
  [[nodiscard]] GPUSIM_HD Vec3 x() const { return {diagonal.x, off.z, off.y}; }
  [[nodiscard]] GPUSIM_HD Vec3 y() const { return {off.z, diagonal.y, off.x}; }
  [[nodiscard]] GPUSIM_HD Vec3 z() const { return {off.y, off.x, diagonal.z}; }
};

GPUSIM_HD float inner(const Vec3& a, const Vec3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

GPUSIM_HD float determinant(const Symmetric& t) {
  const Vec3 y = t.y();
  const Vec3 z = t.z();
  return inner(t.x(), {y.y * z.z - y.z * z.y, y.z * z.x - y.x * z.z, y.x * z.y - y.y * z.x});
}

GPUSIM_HD Vec3 scaled(float factor, const Int3& v) {
  return {factor * static_cast<float>(v.x), factor * static_cast<float>(v.y),
          factor * static_cast<float>(v.z)};
}

/// The meshes of the five sources, one after another.
struct Sources {
  enum { kDeterminant, kMixed, kCurl };
  float* words;
  std::int64_t stride;

  [[nodiscard]] GPUSIM_HD float* mesh(int source) const { return words + source * stride; }
  [[nodiscard]] GPUSIM_HD Complex mode(int source, std::int64_t index) const {
    return reinterpret_cast<const Complex*>(mesh(source))[index];
  }
};

struct SecondTideModes {
  const Complex* source;
  Tide tide;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t index) const { return source[index]; }

  [[nodiscard]] GPUSIM_HD Complex mode(const Int3& n, Complex /*delta*/, Complex second) const {
    const float form = tide.weight * tide.form(n);
    return {form * second.re, form * second.im};
  }
};

/// Adds what one component of W gives to the sources.
struct SourceSink {
  MeshGeometry lattice;
  AnyView tides;
  Tide component;
  Sources sources;

  [[nodiscard]] GPUSIM_HD Complex load(std::int64_t /*index*/) const { return {}; }

  GPUSIM_HD void take(std::int64_t index, const Int3& site, Complex cells,
                      Complex /*loaded*/) const {
    add(2 * index, {site.x, site.y, 2 * site.z}, cells.re);
    add(2 * index + 1, {site.x, site.y, 2 * site.z + 1}, cells.im);
  }

  GPUSIM_HD void add(std::int64_t word, const Int3& site, float value) const {
    if (site.z >= lattice.side) return;
    const std::int64_t row = lattice_row(lattice, site);
    const Symmetric t{tides.position(row), tides.velocity(row)};
    const Symmetric w{scaled(value, component.diagonal), scaled(value, component.off_diagonal)};
    sources.mesh(Sources::kDeterminant)[word] = determinant(t);
    sources.mesh(Sources::kMixed)[word] +=
        (t.trace() * w.trace() - inner(t.diagonal, w.diagonal)) / 2 - inner(t.off, w.off);
    sources.mesh(Sources::kCurl)[word] += inner(t.y(), w.z()) - inner(t.z(), w.y());
    sources.mesh(Sources::kCurl + 1)[word] += inner(t.z(), w.x()) - inner(t.x(), w.z());
    sources.mesh(Sources::kCurl + 2)[word] += inner(t.x(), w.y()) - inner(t.y(), w.x());
  }
};

/// One component of the field of all three orders.
struct AllOrdersModes {
  DisplacementModes lower;
  Sources sources;
  ThirdOrderWeights weights;

  struct Loaded {
    Complex second, determinant, mixed;
    Complex curl_next, curl_last;  ///< Along the two other axes, in cyclic order.
  };

  [[nodiscard]] GPUSIM_HD Loaded load(std::int64_t index) const {
    return {lower.load(index), sources.mode(Sources::kDeterminant, index),
            sources.mode(Sources::kMixed, index),
            sources.mode(Sources::kCurl + (lower.axis + 1) % 3, index),
            sources.mode(Sources::kCurl + (lower.axis + 2) % 3, index)};
  }

  [[nodiscard]] GPUSIM_HD Complex mode(const Int3& n, Complex delta, const Loaded& at) const {
    const auto along = [&](int turn) { return static_cast<float>(n[(lower.axis + turn) % 3]); };
    const auto third = [&](float determinant, float mixed, float curl_next, float curl_last) {
      return along(0) * (weights.determinant * determinant + weights.mixed * mixed) -
             weights.curl * (along(1) * curl_last - along(2) * curl_next);
    };
    const Complex rest = lower.mode(n, delta, at.second);
    return {rest.re - third(at.determinant.im, at.mixed.im, at.curl_next.im, at.curl_last.im),
            rest.im + third(at.determinant.re, at.mixed.re, at.curl_next.re, at.curl_last.re)};
  }
};

}  // namespace

void generate_third_order(const ThirdOrderMeshes& meshes, const LptSpec& spec,
                          ParticleStore& particles) {
  const MeshGeometry& lattice = meshes.density.lattice;
  const Sources sources{meshes.sources, lattice.words()};
  const auto per_cell = static_cast<float>(1 / static_cast<double>(lattice.cells()));
  const auto transform = [&](auto modes_of, auto sink_of) {
    with_density(meshes.density, meshes.noise, [&](const auto& density) {
      transform_six_fields(meshes.device, meshes.fft, density, meshes.field, modes_of, sink_of);
    });
  };

  transform([](int i) { return TideModes{kComponents[i]}; },
            [&](int i) {
              return ParticleSink{lattice, particles.view()[static_cast<Field>(i)], -1, 0, nullptr};
            });
  meshes.device.clear(sources.words, kThirdSources * sources.stride * sizeof(float));
  transform(
      [&](int i) {
        return SecondTideModes{meshes.second_source,
                               {kComponents[i].diagonal, kComponents[i].off_diagonal, per_cell}};
      },
      [&](int i) {
        return SourceSink{lattice, particles.view(), kComponents[i], sources};
      });
  for (int source = 0; source < kThirdSources; ++source) meshes.fft.forward(sources.mesh(source));

  const float scale = static_cast<float>(spec.box / (2 * M_PI)) * per_cell;
  transform(
      [&](int field) {
        const ThirdOrderWeights& weights = field < 3 ? spec.third_position : spec.third_velocity;
        return AllOrdersModes{
            displacement_modes(spec, lattice, meshes.second_source, field),
            sources,
            {scale * weights.determinant, scale * weights.mixed, scale * weights.curl}};
      },
      [&](int field) { return particle_sink(spec, lattice, particles, field); });
}

}  // namespace gpusim::lpt
