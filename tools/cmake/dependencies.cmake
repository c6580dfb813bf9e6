# Names all the missing libraries at once, with the lines that install them.

set(missing "")
macro(gpusim_expect found name debian conda)
  if(NOT ${found})
    list(APPEND missing ${name})
    string(APPEND from_debian " ${debian}")
    string(APPEND from_conda " ${conda}")
  endif()
endmacro()
macro(gpusim_expect_package name debian conda)
  find_package(${name} QUIET ${ARGN})
  gpusim_expect(${name}_FOUND ${name} "${debian}" "${conda}")
endmacro()

gpusim_expect_package(HDF5 libhdf5-dev hdf5 COMPONENTS C)
gpusim_expect_package(fmt libfmt-dev fmt)
gpusim_expect_package(nlohmann_json nlohmann-json3-dev nlohmann_json)
gpusim_expect_package(tomlplusplus libtomlplusplus-dev tomlplusplus)
gpusim_expect_package(cxxopts "libcxxopts-dev pkg-config" "cxxopts pkg-config")
gpusim_expect_package(PNG libpng-dev libpng)
gpusim_expect_package(ZLIB zlib1g-dev zlib)
find_path(ZIP_INCLUDE_DIR zip.h)
gpusim_expect(ZIP_INCLUDE_DIR libzip libzip-dev libzip)
find_path(FFTW_INCLUDE_DIR fftw3.h)
gpusim_expect(FFTW_INCLUDE_DIR FFTW libfftw3-dev fftw)
find_path(Boost_INCLUDE_DIR boost/numeric/odeint.hpp)
gpusim_expect(Boost_INCLUDE_DIR Boost libboost-dev libboost-headers)
if(GPUSIM_PYTHON)
  gpusim_expect_package(Python python3-dev python COMPONENTS Interpreter Development.Module)
endif()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "gpusim needs libraries that were not found: ${missing}. Install them with\n"
                      "  apt-get install${from_debian}\n"
                      "or, without root,\n"
                      "  conda install -c conda-forge${from_conda}\n"
                      "or add their prefixes to CMAKE_PREFIX_PATH.")
endif()
