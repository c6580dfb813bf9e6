#include "io/hdf5/group.hpp"

#include <algorithm>

#include "io/hdf5/deflated.hpp"

namespace gpusim::hdf5 {
namespace {

constexpr int longest_path = 64;

herr_t collect_name(hid_t /*group*/, const char* name, const H5L_info_t* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

/// Creation properties without time stamps, so that equal contents give equal files.
Handle untimed_properties(hid_t property_class, std::string_view where) {
  Handle properties(H5Pcreate(property_class), where, "make a property list");
  check(H5Pset_obj_track_times(properties.id(), false), where, "turn time stamps off");
  return properties;
}

}  // namespace

std::vector<std::string> Group::link_names() const {
  std::vector<std::string> names;
  check(H5Literate(id(), H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names), where(),
        "list the contents");
  return names;
}

LinkKind Group::kind_of(const std::string& name) const {
  if (std::ranges::count(name, '/') > longest_path) {
    throw Error(where() + ": a path has too many parts: the limit is " +
                std::to_string(longest_path));
  }
  // H5Lexists fails, where it might say no, if a group on the way is missing.
  const auto slash = name.rfind('/');
  if (slash != std::string::npos && slash > 0) {
    const LinkKind parent = kind_of(name.substr(0, slash));
    if (parent != LinkKind::group) return LinkKind::absent;
    if (slash + 1 == name.size()) return parent;
  }
  if (name.empty() || name == "/") return LinkKind::group;
  if (check(H5Lexists(id(), name.c_str(), H5P_DEFAULT), where(), "look for " + name) == 0) {
    return LinkKind::absent;
  }
  const hid_t opened = H5Oopen(id(), name.c_str(), H5P_DEFAULT);
  if (opened < 0) return LinkKind::broken;
  const Handle object(opened, where(), "open " + name);
  const H5I_type_t type = H5Iget_type(object.id());
  if (type == H5I_GROUP) return LinkKind::group;
  return type == H5I_DATASET ? LinkKind::dataset : LinkKind::other;
}

Group Group::open_group(const std::string& name) const {
  return {Handle(H5Gopen2(id(), name.c_str(), H5P_DEFAULT), file().string(),
                 "open the group " + path_of(name)),
          file(), path_of(name)};
}

std::optional<Group> Group::find_group(const std::string& name) const {
  const LinkKind kind = kind_of(name);
  if (kind != LinkKind::group && kind != LinkKind::broken) return std::nullopt;
  return open_group(name);  // Says why a broken link is broken.
}

Dataset Group::open_dataset(const std::string& name) const {
  return {Handle(H5Dopen2(id(), name.c_str(), H5P_DEFAULT), file().string(),
                 "open the dataset " + path_of(name)),
          file(), path_of(name)};
}

Group Group::create_group(const std::string& name) const {
  const Handle properties = untimed_properties(H5P_GROUP_CREATE, where());
  return {Handle(H5Gcreate2(id(), name.c_str(), H5P_DEFAULT, properties.id(), H5P_DEFAULT),
                 file().string(), "create the group " + path_of(name)),
          file(), path_of(name)};
}

Dataset Group::create_dataset(const std::string& name, hid_t type, const Shape& shape,
                              Storage storage) const {
  const std::string action = "create the dataset " + path_of(name);
  const Handle properties = untimed_properties(H5P_DATASET_CREATE, where());
  if (storage == Storage::deflated) set_deflated(properties, shape, where());
  const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr),
                     file().string(), action);
  return {Handle(H5Dcreate2(id(), name.c_str(), type, space.id(), H5P_DEFAULT, properties.id(),
                            H5P_DEFAULT),
                 file().string(), action),
          file(), path_of(name)};
}

std::string Group::path_of(const std::string& name) const {
  if (name.starts_with('/')) return name;
  return path().ends_with('/') ? path() + name : path() + '/' + name;
}

}  // namespace gpusim::hdf5
