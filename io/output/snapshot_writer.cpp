#include "io/output/snapshot_writer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "io/hdf5/file.hpp"
#include "io/output/atomic_file.hpp"
#include "io/output/dataset_stream.hpp"
#include "io/output/snapshot_format.hpp"
#include "io/output/snapshot_rounding.hpp"
#include "layouts/codecs/extended.hpp"

namespace gpusim {
namespace {

/// Sets out[i] = value(first + i), and returns whether all are finite. Vectorised, one thread
/// outruns the write that it overlaps, and more would only take cores from that.
template <typename T, typename Value>
bool fill(T* __restrict out, std::int64_t size, std::int64_t first, Value value) {
  int faults = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    out[i] = static_cast<T>(value(first + i));
    if constexpr (std::is_floating_point_v<T>) {
      faults += std::abs(out[i]) <= std::numeric_limits<T>::max() ? 0 : 1;
    }
  }
  return faults == 0;
}

auto creator_of(SnapshotFormat format) {
  switch (format) {
    case SnapshotFormat::gadget:
      return create_gadget_format;
    case SnapshotFormat::swift:
      return create_swift_format;
    case SnapshotFormat::arrays:
      break;
  }
  return create_arrays_format;
}

/// Real is the type of the file's real numbers.
template <typename Real>
class TypedSnapshotWriter final : public SnapshotWriter {
 public:
  TypedSnapshotWriter(const std::filesystem::path& file, const SnapshotInfo& info,
                      const ParticleLabels& labels)
      : labels_(&labels),
        universe_(info.universe),
        origin_(info.universe.origin_at(info.time)),
        mesh_(info.mesh),
        wide_ids_(info.set ? info.set->has_wide_ids : needs_wide_ids(labels)),
        errors_(info.errors),
        storage_(info.is_small() ? hdf5::Storage::deflated : hdf5::Storage::contiguous),
        field_rounding_(info.is_small() ? ValueRounding::relative() : ValueRounding{}),
        partial_(file),
        file_(hdf5::File::create(partial_.path())),
        stream_(storage_) {
    const SnapshotTypes types{
        hdf5::native_type<Real>(),
        wide_ids_ ? hdf5::native_type<std::uint64_t>() : hdf5::native_type<std::uint32_t>(),
        storage_};
    write_provenance(file_, info, labels.count);
    columns_ = creator_of(info.output.format)(file_, info, labels, types);
    for (const auto& [field, columns] : columns_.vectors) rows_left_[field] = labels.count;
    if (info.output.potential) potentials_left_ = labels.count;
    if (info.output.density) {
      planes_left_ = info.planes().count;
      hdf5::Shape shape(3, mesh_);
      shape[0] = planes_left_;
      density_ = file_.create_dataset("density", types.real, shape, storage_);
      if (info.set) density_->write_scalar("FirstPlane", info.planes().first);
    }
    if (info.is_small()) state_errors();
  }

  void write_vectors(VectorField field, std::int64_t first, std::span<const float> triples,
                     double unit) override {
    write_triples(field, first, triples, unit);
  }

  void write_extended(VectorField field, std::int64_t first, std::span<const float> rounded,
                      std::span<const float> remainders, double unit) override {
    std::vector<double> triples(rounded.size());
    for (std::size_t i = 0; i < triples.size(); ++i) triples[i] = joined(rounded[i], remainders[i]);
    write_triples<double>(field, first, triples, unit);
  }

  void write_potential(std::int64_t first, std::span<const float> values, double unit) override {
    potentials_left_ -= std::ssize(values);
    for (const SnapshotColumn& column : columns_.potentials) {
      const std::int64_t from = std::max(first, column.first_row);
      const std::int64_t end = std::min(first + std::ssize(values), column.first_row + column.rows);
      if (end <= from) continue;
      write<Real>(
          column.dataset, from - column.first_row, end - from, 1,
          [in = &values[from - first], unit](std::int64_t i) { return in[i] * unit; },
          field_rounding_);
    }
  }

  void write_bound(std::span<const std::uint8_t> flags) override {
    for (const SnapshotColumn& column : columns_.bound) {
      write<std::uint8_t>(column.dataset, 0, column.rows, 1,
                          [in = &flags[column.first_row]](std::int64_t i) { return in[i]; });
    }
  }

  void write_density(int first_plane, std::span<const float> cells, double unit) override {
    const std::int64_t plane = mesh_ * mesh_;
    const std::int64_t planes = std::ssize(cells) / plane;
    planes_left_ -= planes;
    write<Real>(
        density_.value(), first_plane, planes, plane,
        [in = cells.data(), unit](std::int64_t i) { return in[i] * unit; }, field_rounding_);
  }

  std::uint64_t commit() override {
    // HDF5 would pass off what was never written as zeros.
    if (planes_left_ != 0 || potentials_left_ != 0 ||
        std::any_of(rows_left_.begin(), rows_left_.end(),
                    [](const auto& left) { return left.second != 0; })) {
      throw std::logic_error(partial_.path().string() + ": a field was not written in full");
    }
    write_labels();
    stream_.finish();
    if (columns_.finish) columns_.finish(columns_);
    close();
    const std::uint64_t size = std::filesystem::file_size(partial_.path());
    partial_.commit();
    return size;
  }

 private:
  [[nodiscard]] ValueRounding rounding_of(VectorField field, const SnapshotColumn& column) const {
    if (field == VectorField::acceleration) return field_rounding_;
    if (field == VectorField::velocity)
      return ValueRounding::within(errors_.velocity * column.factor);
    return ValueRounding::within(
        errors_.position * column.factor,
        universe_.isolated ? INFINITY : universe_.box_size * column.factor);
  }

  void state_errors() const {
    for (const auto& [field, columns] : columns_.vectors) {
      for (const SnapshotColumn& column : columns)
        rounding_of(field, column).state_in(column.dataset);
    }
    for (const SnapshotColumn& column : columns_.potentials)
      field_rounding_.state_in(column.dataset);
    if (density_) field_rounding_.state_in(*density_);
  }

  template <typename Given>
  void write_triples(VectorField field, std::int64_t first, std::span<const Given> triples,
                     double unit) {
    const std::int64_t end = first + std::ssize(triples) / 3;
    if (end == first) return;
    rows_left_.at(field) -= end - first;
    for (const SnapshotColumn& column : columns_.vectors.at(field)) {
      const std::int64_t from = std::max(first, column.first_row);
      const std::int64_t rows = std::min(end, column.first_row + column.rows) - from;
      if (rows <= 0) continue;
      const auto write_as = [&](auto stored) {
        write_column(column, from, rows, &triples[3 * (from - first)], stored,
                     rounding_of(field, column));
      };
      const double scale = unit * column.factor;
      const bool is_position = field == VectorField::position;
      if (is_position ? universe_.isolated : field == VectorField::velocity && universe_.moves()) {
        write_as([scale, zero = is_position ? origin_ : universe_.bulk_velocity](
                     double value, int axis) { return value * scale + zero[axis]; });
      } else if (is_position) {
        write_as(wrapped(scale, universe_.box_size * column.factor));
      } else {
        write_as([scale](double value, int /*axis*/) { return value * scale; });
      }
    }
  }

  /// Scales a position. Rounding may carry it onto the box's far face, which lies outside.
  [[nodiscard]] auto wrapped(double scale, double box) const {
    const Real last_inside = std::nextafter(static_cast<Real>(box), Real{0});
    return [scale, box, last_inside](double value, int /*axis*/) {
      double x = value * scale;
      x -= x >= box ? box : 0;
      x += x < 0 ? box : 0;
      return std::min(static_cast<Real>(x), last_inside);
    };
  }

  /// Writes value(0), value(1), ... as `rows` rows of `width` values.
  template <typename T, typename Value>
  void write(const hdf5::Dataset& dataset, std::int64_t first_row, std::int64_t rows,
             std::int64_t width, Value value, const ValueRounding& rounding = {}) {
    stream_.write<T>(dataset, first_row, rows, width, [&](std::int64_t done, std::span<T> out) {
      if (!fill(out.data(), std::ssize(out), done * width, value)) {
        throw std::runtime_error(dataset.where() + ": a value is not finite");
      }
      if constexpr (std::is_floating_point_v<T>) rounding.apply(out);
    });
  }

  /// `triples` begins at the file's particle `from`.
  template <typename Given, typename Stored>
  void write_column(const SnapshotColumn& column, std::int64_t from, std::int64_t rows,
                    const Given* triples, Stored stored, const ValueRounding& rounding) {
    const std::int64_t row = from - column.first_row;
    if (column.axis) {
      const int axis = *column.axis;
      write<Real>(
          column.dataset, row, rows, 1,
          [=](std::int64_t i) { return stored(triples[3 * i + axis], axis); }, rounding);
    } else {
      write<Real>(
          column.dataset, row, rows, 3,
          [=](std::int64_t i) { return stored(triples[i], static_cast<int>(i % 3)); }, rounding);
    }
  }

  void write_labels() {
    const ParticleLabels& labels = *labels_;
    for (const SnapshotColumn& column : columns_.masses) {
      write<Real>(column.dataset, 0, column.rows, 1,
                  [&](auto i) { return labels.mass(column.first_row + i) * column.factor; });
    }
    for (const SnapshotColumn& column : columns_.ids) {
      const auto id = [&labels, first = column.first_row](auto i) { return labels.id(first + i); };
      if (wide_ids_) {
        write<std::uint64_t>(column.dataset, 0, column.rows, 1, id);
      } else {
        write<std::uint32_t>(column.dataset, 0, column.rows, 1, id);
      }
    }
    for (const SnapshotColumn& column : columns_.types) {
      std::int64_t first = -column.first_row;
      for (const TypeRange& range : labels.types) {
        if (first >= 0 && first < column.rows) {
          write<std::int32_t>(column.dataset, first, range.count, 1,
                              [type = range.type](auto /*row*/) { return type; });
        }
        first += range.count;
      }
    }
  }

  /// Closing a dataset writes what HDF5 still buffers, so each is closed by a checked call.
  void close() {
    const auto close_all = [](std::vector<SnapshotColumn>& columns) {
      for (SnapshotColumn& column : columns) column.dataset.close();
    };
    for (auto& [field, columns] : columns_.vectors) close_all(columns);
    close_all(columns_.potentials);
    close_all(columns_.bound);
    close_all(columns_.masses);
    close_all(columns_.ids);
    close_all(columns_.types);
    if (density_) density_->close();
    file_.close();
  }

  const ParticleLabels* labels_;
  Universe universe_;
  std::array<double, 3> origin_;
  std::int64_t mesh_;
  bool wide_ids_;
  SnapshotErrors errors_;
  hdf5::Storage storage_;
  ValueRounding field_rounding_;  ///< Of accelerations, potentials and densities.
  std::map<VectorField, std::int64_t> rows_left_;
  std::int64_t potentials_left_ = 0;
  std::int64_t planes_left_ = 0;

  // Each of these must be destroyed before the ones above it.
  PartialFile partial_;
  hdf5::File file_;
  SnapshotColumns columns_;
  std::optional<hdf5::Dataset> density_;
  DatasetStream stream_;
};

}  // namespace

bool needs_wide_ids(const ParticleLabels& labels) {
  if (labels.count == 0) return false;
  const std::uint64_t largest = labels.ids.empty()
                                    ? labels.id(labels.count - 1)
                                    : *std::max_element(labels.ids.begin(), labels.ids.end());
  return largest > std::numeric_limits<std::uint32_t>::max();
}

std::unique_ptr<SnapshotWriter> open_snapshot(const std::filesystem::path& file,
                                              const SnapshotInfo& info,
                                              const ParticleLabels& labels) {
  if (info.set ? info.set->is_double : snapshot_is_double(info, labels)) {
    return std::make_unique<TypedSnapshotWriter<double>>(file, info, labels);
  }
  return std::make_unique<TypedSnapshotWriter<float>>(file, info, labels);
}

}  // namespace gpusim
