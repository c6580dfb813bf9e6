# Run at install time, with `header_folders` set to the include path. Installs the public headers,
# those that a force, a potential or a variant of a user's own is written against, and what they
# include. Any other header is internal.

set(pending
  gpusim.hpp
  kernels/backend/cuda.cuh
  kernels/backend/for_each.cuh
  kernels/gravity/external_field.cuh
  kernels/pairs/tree_walk.hpp
  kernels/physics/pair_force.hpp
  kernels/stages/gather/push_particle.cuh
  kernels/stages/registry.hpp
  sim/external/potential_registration.hpp)

set(installed "")
while(pending)
  list(POP_FRONT pending name)
  list(FIND installed ${name} index)
  if(index GREATER -1)
    continue()
  endif()
  list(APPEND installed ${name})

  set(path "")
  foreach(folder IN LISTS header_folders)
    if(EXISTS ${folder}/${name})
      set(path ${folder}/${name})
    endif()
  endforeach()
  if(NOT path)
    message(FATAL_ERROR "The header ${name} is to be installed, but does not exist")
  endif()
  get_filename_component(subfolder ${name} DIRECTORY)
  if(NOT name MATCHES "^gpusim")
    set(subfolder gpusim/${subfolder})
  endif()
  file(INSTALL ${path} DESTINATION ${CMAKE_INSTALL_PREFIX}/include/${subfolder})

  file(STRINGS ${path} includes REGEX "^#include \"" ENCODING UTF-8)
  list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND pending ${includes})
endwhile()
