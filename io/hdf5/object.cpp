#include "io/hdf5/object.hpp"

#include <cstdlib>

#include <fmt/format.h>

namespace gpusim::hdf5 {
namespace {

herr_t collect_name(hid_t /*owner*/, const char* name, const H5A_info_t* /*info*/, void* names) {
  static_cast<std::vector<std::string>*>(names)->emplace_back(name);
  return 0;
}

}  // namespace

Object::Object(Handle handle, std::filesystem::path file, std::string path)
    : handle_(std::move(handle)),
      file_(std::move(file)),
      path_(std::move(path)),
      where_(path_ == "/" ? file_.string() : file_.string() + ": " + path_) {}

std::vector<std::string> Object::attribute_names() const {
  std::vector<std::string> names;
  check(H5Aiterate2(id(), H5_INDEX_NAME, H5_ITER_INC, nullptr, collect_name, &names), where_,
        "list the attributes");
  return names;
}

bool Object::has_attribute(const std::string& name) const {
  return check(H5Aexists(id(), name.c_str()), where_, "look for the attribute " + name) > 0;
}

std::vector<double> Object::numbers(const std::string& name) const {
  if (!has_attribute(name)) return {};
  const std::string action = "read the attribute " + name;
  const Handle attribute(H5Aopen(id(), name.c_str(), H5P_DEFAULT), where_, action);
  const Handle type(H5Aget_type(attribute.id()), where_, action);
  const Handle space(H5Aget_space(attribute.id()), where_, action);
  const hssize_t length = check(H5Sget_simple_extent_npoints(space.id()), where_, action);
  if (length == 0) return {};
  if (check(H5Tget_class(type.id()), where_, action) == H5T_STRING) {
    const std::string value = text(name).value_or("");
    char* end = nullptr;
    const double parsed = std::strtod(value.c_str(), &end);
    if (value.empty() || *end != '\0') {
      throw Error(fmt::format("{}: the attribute {} is text, not a number", where_, name));
    }
    return {parsed};
  }
  std::vector<double> values(length);
  check(H5Aread(attribute.id(), H5T_NATIVE_DOUBLE, values.data()), where_, action);
  return values;
}

std::optional<double> Object::number(const std::string& name) const {
  const std::vector<double> values = numbers(name);
  if (values.empty()) return std::nullopt;
  if (values.size() > 1) {
    throw Error(
        fmt::format("{}: the attribute {} holds {} values, not one", where_, name, values.size()));
  }
  return values.front();
}

std::optional<std::string> Object::text(const std::string& name) const {
  const std::vector<std::string> values = texts(name);
  if (values.size() != 1) return std::nullopt;
  return values.front();
}

void Object::write_text(const std::string& name, std::string_view text) const {
  const std::string action = "write the attribute " + name;
  const std::string terminated(text);
  const Handle type(H5Tcopy(H5T_C_S1), where_, action);
  check(H5Tset_size(type.id(), terminated.size() + 1), where_, action);
  write_attribute(name, type.id(), std::nullopt, terminated.c_str());
}

void Object::write_attribute(const std::string& name, hid_t type, std::optional<hsize_t> length,
                             const void* values) const {
  const std::string action = "write the attribute " + name;
  const Handle space(length ? H5Screate_simple(1, &*length, nullptr) : H5Screate(H5S_SCALAR),
                     where_, action);
  Handle attribute(H5Acreate2(id(), name.c_str(), type, space.id(), H5P_DEFAULT, H5P_DEFAULT),
                   where_, action);
  check(H5Awrite(attribute.id(), type, values), where_, action);
  attribute.close(where_);
}

}  // namespace gpusim::hdf5
