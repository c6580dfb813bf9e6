# The target gpusim::zip. Debian's own CMake files for libzip fail without its command-line tools.

if(NOT TARGET gpusim::zip)
  find_library(ZIP_LIBRARY zip REQUIRED)
  add_library(gpusim::zip UNKNOWN IMPORTED GLOBAL)
  set_target_properties(gpusim::zip PROPERTIES IMPORTED_LOCATION ${ZIP_LIBRARY})
endif()
