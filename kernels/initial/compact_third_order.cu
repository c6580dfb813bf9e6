#include <array>

#include "kernels/initial/lattice_fields.cuh"

// The sources of third_order.cu, summed one product at a time in the particles' six components.
// Those are coarse, but the terms are small.

namespace gpusim::compact_lpt {
namespace {

using lpt::Tide;

constexpr int kNone = -1;

/// target = kept x target + weight x the mesh x another component. Either factor may be left out.
struct AddProduct {
  MeshGeometry lattice;
  const float* mesh;
  int target, other;
  float kept, weight;

  GPUSIM_HD void operator()(const Int3& site, std::uint32_t /*slot*/, Six<float>& values) const {
    float term = mesh == nullptr ? weight : weight * mesh[lattice.index(site.x, site.y, site.z)];
    repeat<6>([&](int c) { term *= c == other ? values.of[c] : 1; });
    repeat<6>([&](int c) {
      if (c == target) values.of[c] = fmaf(kept, values.of[c], term);
    });
  }
};

struct FetchComponent {
  CompactParticles particles;
  MeshGeometry lattice;
  int component;
  float* mesh;

  GPUSIM_HD void operator()(std::int64_t row) const {
    const Int3 site = particles.site_of(row);
    const Six<float> values = particles.values(site, row);
    repeat<6>([&](int c) {
      if (c == component) mesh[lattice.index(site.x, site.y, site.z)] = values.of[c];
    });
  }
};

/// `sum` plus a multiple of the component ij.
Tide plus(Tide sum, int times, int i, int j) {
  Int3& part = i == j ? sum.diagonal : sum.off_diagonal;
  const int axis = i == j ? i : 3 - i - j;
  (axis == 0 ? part.x : axis == 1 ? part.y : part.z) += times;
  return sum;
}

class ThirdOrder {
 public:
  ThirdOrder(const LatticeFields& fields, const LptSpec& spec)
      : fields_(fields), spec_(spec), ratio_(spec.third_position.curl / spec.third_velocity.curl) {}

  float find() const {
    set(kSecond);
    for (int i = 0; i < 3; ++i) {
      for (int j = i; j < 3; ++j) add_products_with_second_tide(i, j);
    }
    change(kOfVelocity, 0, spec_.velocity.second, kSecond, false);
    change(kOfDisplacement, spec_.position.second - ratio_ * spec_.velocity.second, 0, kNone,
           false);
    add_source(&ThirdOrderWeights::mixed, 1, false);
    add_determinant();
    turn_curl_into_velocities();
    for (int axis = 0; axis < 3; ++axis) add_displacement(3 + axis, 1, 1, kOfVelocity, axis);
    for (int axis = 0; axis < 3; ++axis) add_displacement(axis, 0, 1, kOfDisplacement, axis);
    return ratio_;
  }

 private:
  // What the components hold. The order lets each result take the place of a source that is spent.
  static constexpr int kSecondTide = 0, kSecond = 2, kProduct = 3;
  static constexpr int kOfVelocity = 0, kOfDisplacement = 2;  // All the scalar sources of each.
  static constexpr std::array kCurl{1, 5, 4};

  void change(int target, float kept, float weight, int other = kNone, bool of_mesh = true) const {
    fields_.change(1U << target,
                   AddProduct{fields_.lattice, of_mesh ? fields_.mesh.data() : nullptr, target,
                              other, kept, weight});
  }
  void set(int target, float weight = 1) const { change(target, 0, weight); }

  void fetch(int component) const {
    for_each(fields_.device, fields_.particles.count(),
             FetchComponent{fields_.particles.pointers().compact.particles, fields_.lattice,
                            component, fields_.mesh.data()});
  }

  void find_tide(const Tide& tide) const { fields_.of_density(lpt::TideModes{tide}); }

  /// All the terms of the mixed source and of the curl that have W_ij.
  void add_products_with_second_tide(int i, int j) const {
    fetch(kSecond);
    fields_.of_mesh(lpt::TideModes{plus({}, 1, i, j)});
    set(kSecondTide, static_cast<float>(1 / static_cast<double>(fields_.lattice.cells())));

    find_tide(i == j ? plus({{1, 1, 1}, {}}, -1, i, i) : plus({}, -2, i, j));
    change(kProduct, 1, 0.5F, kSecondTide);
    for (int axis = 0; axis < 3; ++axis) {
      if (i == j && i == axis) continue;
      const int next = (axis + 1) % 3, last = (axis + 2) % 3;
      Tide tide{};
      if (i == last || j == last) tide = plus(tide, 1, next, i + j - last);
      if (i == next || j == next) tide = plus(tide, -1, last, i + j - next);
      find_tide(tide);
      change(kCurl[axis], 1, 1, kSecondTide);
    }
  }

  /// The product so far, perhaps times the mesh.
  void add_source(float ThirdOrderWeights::*term, float times, bool of_mesh) const {
    const float of_velocity = times * spec_.third_velocity.*term;
    change(kOfVelocity, 1, of_velocity, kProduct, of_mesh);
    change(kOfDisplacement, 1, times * spec_.third_position.*term - ratio_ * of_velocity, kProduct,
           of_mesh);
  }

  void add_determinant() const {
    const auto add_term = [&](float times, const Int3& columns) {
      find_tide(plus({}, 1, 0, columns.x));
      set(kProduct);
      find_tide(plus({}, 1, 1, columns.y));
      change(kProduct, 0, 1, kProduct);
      find_tide(plus({}, 1, 2, columns.z));
      add_source(&ThirdOrderWeights::determinant, times, true);
    };
    add_term(1, {0, 1, 2});
    add_term(2, {1, 2, 0});
    for (const Int3& columns : {Int3{0, 2, 1}, Int3{2, 1, 0}, Int3{1, 0, 2}}) add_term(-1, columns);
  }

  void add_displacement(int target, float kept, float weight, int source, int axis) const {
    fetch(source);
    fields_.displace_mesh(axis);
    change(target, kept, weight);
  }

  void turn_curl_into_velocities() const {
    const float weight = spec_.third_velocity.curl;
    add_displacement(3, 0, -weight, kCurl[2], 1);
    add_displacement(3, 1, weight, kCurl[1], 2);
    add_displacement(4, 0, weight, kCurl[2], 0);
    add_displacement(4, 1, -weight, kCurl[0], 2);
    add_displacement(5, 0, -weight, kCurl[1], 0);
    add_displacement(5, 1, weight, kCurl[0], 1);
  }

  const LatticeFields& fields_;
  const LptSpec& spec_;
  float ratio_;  ///< Of the curl's displacement to its velocity.
};

}  // namespace

float find_higher_orders(const LatticeFields& fields, const LptSpec& spec) {
  return ThirdOrder(fields, spec).find();
}

}  // namespace gpusim::compact_lpt
