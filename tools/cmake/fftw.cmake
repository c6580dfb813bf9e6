# The target gpusim::fftw. It is installed too, so that a program outside finds its own FFTW.

if(NOT TARGET gpusim::fftw)
  find_library(FFTW_LIBRARY fftw3f REQUIRED)
  add_library(gpusim::fftw UNKNOWN IMPORTED GLOBAL)
  set_target_properties(gpusim::fftw PROPERTIES IMPORTED_LOCATION ${FFTW_LIBRARY})
endif()
