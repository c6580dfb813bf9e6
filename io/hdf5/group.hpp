#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/hdf5/dataset.hpp"

namespace gpusim::hdf5 {

/// What a name in a group leads to, after soft and external links.
enum class LinkKind { absent, broken, group, dataset, other };

/// A deflated dataset has chunks of whole rows, under HDF5's own shuffle and deflate filters.
enum class Storage { contiguous, deflated };

/// A `name` below may be a path of several parts, relative to the group or from the root.
class Group : public Object {
 public:
  using Object::Object;

  /// In alphabetical order.
  [[nodiscard]] std::vector<std::string> link_names() const;
  [[nodiscard]] LinkKind kind_of(const std::string& name) const;

  [[nodiscard]] Group open_group(const std::string& name) const;
  [[nodiscard]] std::optional<Group> find_group(const std::string& name) const;
  [[nodiscard]] Dataset open_dataset(const std::string& name) const;

  [[nodiscard]] Group create_group(const std::string& name) const;
  /// It is not filled before it is written.
  [[nodiscard]] Dataset create_dataset(const std::string& name, hid_t type, const Shape& shape,
                                       Storage storage = Storage::contiguous) const;
  template <typename T>
  [[nodiscard]] Dataset create_dataset(const std::string& name, const Shape& shape) const {
    return create_dataset(name, native_type<T>(), shape);
  }
  /// A whole dataset, of one dimension or with rows of `width` values.
  template <typename T>
  void write_dataset(const std::string& name, const std::vector<T>& values,
                     hsize_t width = 1) const {
    const hsize_t rows = values.size() / width;
    Dataset dataset = create_dataset<T>(name, width == 1 ? Shape{rows} : Shape{rows, width});
    if (rows > 0) dataset.write_rows(0, rows, values.data());
    dataset.close();
  }

  /// The path from the root of a name in this group.
  [[nodiscard]] std::string path_of(const std::string& name) const;
};

}  // namespace gpusim::hdf5
