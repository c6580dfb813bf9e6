#include "io/input/storage/hdf5_storage.hpp"

#include <array>

#include "io/hdf5/file.hpp"
#include "io/input/fault.hpp"

namespace gpusim {
namespace {

namespace fs = std::filesystem;
using hdf5::check;
using hdf5::Dataset;
using hdf5::Handle;

constexpr std::string_view examine = "examine the storage";

constexpr int deepest_source = 4;

/// What a check has seen so far.
struct Sources {
  std::set<std::pair<fs::path, std::string>> sound;  ///< Datasets, by file and path.
  std::set<fs::path> files;
};

void check_dataset(const Dataset& dataset, int depth, Sources& sources);

/// The result of a call that fills a buffer, and returns the length if given none.
template <typename Fill>
std::string fetch_name(const Dataset& dataset, Fill fill) {
  std::string name(check(fill(nullptr, 0), dataset.where(), examine), '\0');
  check(fill(name.data(), name.size() + 1), dataset.where(), examine);
  return name;
}

double element_count(const Dataset& dataset) {
  double count = 1;
  for (const hsize_t extent : dataset.shape()) count *= static_cast<double>(extent);
  return count;
}

void check_filters(const Dataset& dataset, hid_t creation) {
  const int count = check(H5Pget_nfilters(creation), dataset.where(), examine);
  for (int i = 0; i < count; ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter = check(H5Pget_filter2(creation, i, nullptr, nullptr, nullptr,
                                                     name.size() - 1, name.data(), nullptr),
                                      dataset.where(), examine);
    if (H5Zfilter_avail(filter) <= 0) {
      refuse(
          "{}: this HDF5 library lacks the filter '{}' (number {}); point HDF5_PLUGIN_PATH at its "
          "plugin, or write the file with gzip",
          dataset.where(), name.data(), filter);
    }
  }
}

void check_chunks(const Dataset& dataset) {
  const hdf5::Shape shape = dataset.shape();
  const hdf5::Shape chunk = dataset.chunk_shape();
  hsize_t needed = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    needed *= (shape[axis] + chunk[axis] - 1) / chunk[axis];
  }
  const Handle space(H5Dget_space(dataset.id()), dataset.where(), examine);
  hsize_t stored = 0;
  check(H5Dget_num_chunks(dataset.id(), space.id(), &stored), dataset.where(), examine);
  if (stored < needed) {
    refuse("{}: {} of its {} chunks were never written, and would read as zeros", dataset.where(),
           needed - stored, needed);
  }
}

/// Looks where HDF5 does: at an absolute name, beside the virtual file, in the working folder.
Dataset open_source(const Dataset& dataset, const fs::path& name, const std::string& path) {
  const fs::path own = holding_file(dataset);
  const fs::path relative = name.is_absolute() ? name.filename() : name;
  const fs::path beside = own.parent_path() / relative;
  for (const fs::path& file : {name == "." ? own : own.parent_path() / name, beside, relative}) {
    if (std::error_code error; !fs::is_regular_file(file, error)) continue;
    const hdf5::File source = hdf5::File::open(file);
    if (source.kind_of(path) != hdf5::LinkKind::dataset) {
      refuse("{}: the source {} of this virtual dataset is missing from {}", dataset.where(), path,
             file.string());
    }
    return source.open_dataset(path);
  }
  refuse("{}: the source file {} of this virtual dataset is missing", dataset.where(),
         name.string());
}

/// Whether `source` has all of the `count` elements that `selection` takes from it.
bool holds_selection(const Dataset& source, hid_t selection, double count) {
  if (H5Sget_select_type(selection) == H5S_SEL_ALL) return element_count(source) == count;
  const hdf5::Shape shape = source.shape();
  if (H5Sget_simple_extent_ndims(selection) != static_cast<int>(shape.size())) return false;
  hdf5::Shape low(shape.size());
  hdf5::Shape high(shape.size());
  check(H5Sget_select_bounds(selection, low.data(), high.data()), source.where(), examine);
  return std::equal(high.begin(), high.end(), shape.begin(), std::less<>());
}

void check_sources(const Dataset& dataset, hid_t creation, int depth, Sources& sources) {
  if (depth > deepest_source) {
    refuse("{}: virtual datasets refer to each other in a circle, or more than {} deep",
           dataset.where(), deepest_source + 1);
  }
  std::size_t mappings = 0;
  check(H5Pget_virtual_count(creation, &mappings), dataset.where(), examine);
  double covered = 0;
  for (std::size_t i = 0; i < mappings; ++i) {
    const Handle target(H5Pget_virtual_vspace(creation, i), dataset.where(), examine);
    const auto count = static_cast<double>(H5Sget_select_npoints(target.id()));
    if (count < 0) {
      refuse("{}: a virtual dataset of unlimited size cannot be checked for gaps", dataset.where());
    }
    if (count == 0) continue;
    const std::string file = fetch_name(dataset, [&](char* name, std::size_t size) {
      return H5Pget_virtual_filename(creation, i, name, size);
    });
    const std::string path = fetch_name(dataset, [&](char* name, std::size_t size) {
      return H5Pget_virtual_dsetname(creation, i, name, size);
    });
    const Dataset source = open_source(dataset, file, path);
    const Handle selection(H5Pget_virtual_srcspace(creation, i), dataset.where(), examine);
    if (!holds_selection(source, selection.id(), count)) {
      refuse("{}: its source {} is not of the size that this virtual dataset expects",
             dataset.where(), source.where());
    }
    if (const std::pair name(fs::canonical(source.file()), path); !sources.sound.contains(name)) {
      check_dataset(source, depth + 1, sources);
      sources.sound.insert(name);
      sources.files.insert(source.file());
    }
    covered += count;
  }
  if (covered < element_count(dataset)) {
    refuse("{}: only {} of this virtual dataset's {} values have a source; the rest are missing",
           dataset.where(), covered, element_count(dataset));
  }
}

/// HDF5 calls it for each external link that it follows, and then looks in these three places.
herr_t note_linked_file(const char* parent, const char* /*group*/, const char* child,
                        const char* /*object*/, unsigned* /*flags*/, hid_t /*access*/,
                        void* files) {
  const fs::path folder = fs::path(parent).parent_path();
  for (const fs::path& file :
       {folder / child, folder / fs::path(child).filename(), fs::path(child)}) {
    if (std::error_code error; !fs::exists(file, error)) continue;
    static_cast<std::set<fs::path>*>(files)->insert(file);
    break;
  }
  return 0;
}

void list_linked_files(const Dataset& dataset, std::set<fs::path>& files) {
  if (holding_file(dataset) == dataset.file()) return;
  const Handle access(H5Pcreate(H5P_LINK_ACCESS), dataset.where(), examine);
  check(H5Pset_elink_cb(access.id(), note_linked_file, &files), dataset.where(), examine);
  const hdf5::File file = hdf5::File::open(dataset.file());
  Handle(H5Oopen(file.id(), dataset.path().c_str(), access.id()), dataset.where(), examine)
      .close(dataset.where());
}

void check_dataset(const Dataset& dataset, int depth, Sources& sources) {
  list_linked_files(dataset, sources.files);
  if (element_count(dataset) == 0) return;
  const Handle creation(H5Dget_create_plist(dataset.id()), dataset.where(), examine);
  const H5D_layout_t layout = check(H5Pget_layout(creation.id()), dataset.where(), examine);
  if (layout == H5D_VIRTUAL) return check_sources(dataset, creation.id(), depth, sources);
  if (layout == H5D_CHUNKED) {
    check_filters(dataset, creation.id());
    return check_chunks(dataset);
  }
  if (check(H5Pget_external_count(creation.id()), dataset.where(), examine) > 0) {
    refuse("{}: the data lie in external raw files, which HDF5 pads with zeros; copy them in",
           dataset.where());
  }
  if (H5Dget_storage_size(dataset.id()) == 0) {
    refuse("{}: the data were never written, and would read as zeros", dataset.where());
  }
}

}  // namespace

std::set<fs::path> check_and_list_sources(const Dataset& dataset) {
  Sources sources;
  check_dataset(dataset, 0, sources);
  return sources.files;
}

fs::path holding_file(const Dataset& dataset) {
  return fetch_name(
      dataset, [&](char* name, std::size_t size) { return H5Fget_name(dataset.id(), name, size); });
}

}  // namespace gpusim
