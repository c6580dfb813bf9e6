# Run at install time, with `header_folders` set to the include path. Installs the headers that the
# two lists beside this file name, and those that they include. Any other header is internal.

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/public_headers.txt pending REGEX "^[^#]")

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
  file(INSTALL ${path} DESTINATION ${CMAKE_INSTALL_PREFIX}/include/gpusim/${subfolder})

  file(STRINGS ${path} includes REGEX "^#include \"" ENCODING UTF-8)
  list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND pending ${includes})
endwhile()
