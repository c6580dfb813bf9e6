#include "io/input/plain/tables.hpp"

#include <cstring>
#include <set>

#include <fmt/format.h>

#include "io/input/plain/field_names.hpp"
#include "io/input/plain/openpmd.hpp"
#include "io/input/plain/pandas_frame.hpp"

namespace gpusim {
namespace {

using hdf5::LinkKind;

constexpr int deepest_nesting = 32;
constexpr std::size_t most_names = 20'000;
constexpr std::size_t most_linked_files = 1000;

bool is_vector_name(const std::string& name) {
  return is_name_of(PlainField::position, name) || is_name_of(PlainField::velocity, name) ||
         is_name_of(PlainField::momentum, name) || name == "positionOffset";
}

class TableWalk {
 public:
  TableWalk(const hdf5::Group& root, bool sees_frames,
            const std::function<void(const Table&)>& visit)
      : root_(root), sees_frames_(sees_frames), visit_(visit) {}

  /// `name` is that of the table in `parent`.
  void walk(const hdf5::Group& parent, const std::string& name, int depth) {
    Table table{parent.path_of(name), {}};
    check_depth(depth);
    if (parent.kind_of(name) != LinkKind::group) {
      if (!is_new(parent.open_dataset(name))) return;
      add_members({"", table.path, {}}, table);
      return visit_(table);
    }
    const hdf5::Group group = parent.open_group(name);
    if (!is_new(group)) return;
    std::vector<std::string> children;
    table.is_pandas_frame = sees_frames_ && is_pandas_frame(group);
    if (!table.is_pandas_frame) add_group(group, "", table, children);
    visit_(table);
    for (const std::string& child : children) walk(group, child, depth + 1);
  }

 private:
  [[noreturn]] void refuse_past(std::size_t limit, std::string_view what) const {
    throw SearchTooLong(fmt::format(
        "{}: the search for particles stops at the limit of {} {}; narrow it with input.group",
        root_.where(), limit, what));
  }

  void check_depth(std::size_t depth) const {
    if (depth > deepest_nesting) refuse_past(deepest_nesting, "levels of nesting");
  }

  void count_names(std::size_t names) {
    names_ += names;
    if (names_ > most_names) refuse_past(most_names, "links");
  }

  /// HDF5 numbers a file anew each time that it opens it, unless it is still open.
  bool is_new(const hdf5::Object& object) {
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t info;
    hdf5::check(H5Oget_info3(object.id(), &info, H5O_INFO_BASIC), object.where(), "examine it");
    const auto& address = info.token;
#else
    H5O_info_t info;
    hdf5::check(H5Oget_info2(object.id(), &info, H5O_INFO_BASIC), object.where(), "examine it");
    const auto& address = info.addr;
#endif
    std::string bytes(sizeof(address), '\0');
    std::memcpy(bytes.data(), &address, sizeof(address));
    std::string file(hdf5::check(H5Fget_name(object.id(), nullptr, 0), object.where(), "name it"),
                     0);
    H5Fget_name(object.id(), file.data(), file.size() + 1);
    std::string& real_name = real_names_[file];
    if (real_name.empty()) real_name = std::filesystem::weakly_canonical(file);
    return seen_.insert(bytes + real_name).second;
  }

  void count_if_external(const hdf5::Group& group, const std::string& name) {
    H5L_info_t info;
    hdf5::check(H5Lget_info(group.id(), name.c_str(), &info, H5P_DEFAULT), group.where(),
                "examine a link");
    if (info.type == H5L_TYPE_EXTERNAL && ++external_links_ > most_linked_files) {
      refuse_past(most_linked_files, "external links");
    }
  }

  void add_group(const hdf5::Group& group, const std::string& prefix, Table& table,
                 std::vector<std::string>& children) {
    H5G_info_t info;
    hdf5::check(H5Gget_info(group.id(), &info), group.where(), "list the contents");
    count_names(info.nlinks);
    for (const std::string& name : group.link_names()) {
      count_if_external(group, name);
      const TableEntry entry{prefix + name, group.path_of(name), {}};
      const LinkKind kind = group.kind_of(name);
      const bool lends = prefix.empty() && is_vector_name(name);
      const bool is_group =
          kind == LinkKind::group && !is_constant_component(group.open_group(name));
      const bool is_compound =
          kind == LinkKind::dataset && !member_names({group.open_dataset(name), {}}).empty();
      if (is_group && lends && !is_pandas_frame(group.open_group(name))) {
        add_group(group.open_group(name), name + '/', table, children);
      } else if (is_compound && lends) {
        add_members(entry, table);
      } else if (is_group || is_compound) {
        children.push_back(entry.name);
      } else if (kind != LinkKind::other) {
        table.entries.push_back(entry);  // A broken link too: it is a fault if it is needed.
      }
    }
  }

  void add_members(const TableEntry& outer, Table& table) {
    check_depth(outer.members.size());
    const std::vector<std::string> names = member_names(open_entry(root_, outer));
    count_names(names.size());
    if (names.empty()) table.entries.push_back(outer);
    for (const std::string& name : names) {
      TableEntry inner = outer;
      inner.name += (outer.name.empty() ? "" : "/") + name;
      inner.members.push_back(name);
      add_members(inner, table);
    }
  }

  const hdf5::Group& root_;
  bool sees_frames_;
  const std::function<void(const Table&)>& visit_;
  std::set<std::string> seen_;
  std::map<std::string, std::string> real_names_;  ///< Of files, without symbolic links.
  std::size_t names_ = 0;
  std::size_t external_links_ = 0;
};

}  // namespace

void visit_tables(const hdf5::Group& root, const std::string& path, bool sees_frames,
                  const std::function<void(const Table&)>& visit) {
  TableWalk(root, sees_frames, visit).walk(root, path, 0);
}

}  // namespace gpusim
