#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/hdf5/handle.hpp"

namespace gpusim::hdf5 {

/// What groups and datasets share: a place and attributes.
class Object {
 public:
  Object(Handle handle, std::filesystem::path file, std::string path);

  [[nodiscard]] hid_t id() const { return handle_.id(); }
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  /// "file: /path", to begin a message.
  [[nodiscard]] const std::string& where() const { return where_; }

  [[nodiscard]] std::vector<std::string> attribute_names() const;
  [[nodiscard]] bool has_attribute(const std::string& name) const;

  /// An attribute's values, whatever its rank and numeric type. Empty if there is no such
  /// attribute. Text is parsed, and throws unless it is one number.
  [[nodiscard]] std::vector<double> numbers(const std::string& name) const;
  /// As numbers(), and throws if there are several.
  [[nodiscard]] std::optional<double> number(const std::string& name) const;
  /// A string attribute of fixed or variable length; nothing if it is absent or no string.
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  /// Likewise, of any length and rank.
  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const;

  template <typename T>
  void write_scalar(const std::string& name, T value) const {
    write_attribute(name, native_type<T>(), std::nullopt, &value);
  }
  /// `values` is a vector, an array or a span.
  template <typename Values>
  void write_array(const std::string& name, const Values& values) const {
    write_attribute(name, native_type<typename Values::value_type>(), values.size(), values.data());
  }
  /// As a fixed-length string, since some readers fail on those of variable length.
  void write_text(const std::string& name, std::string_view text) const;

  /// Closes now and reports a failure, which the destructor cannot.
  void close() { handle_.close(where_); }

 private:
  void write_attribute(const std::string& name, hid_t type, std::optional<hsize_t> length,
                       const void* values) const;

  Handle handle_;
  std::filesystem::path file_;
  std::string path_;
  std::string where_;
};

}  // namespace gpusim::hdf5
