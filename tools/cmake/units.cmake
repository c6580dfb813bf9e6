# Most of a file's compile time goes into headers and their templates. So the .cpp files of a folder
# are compiled as one unit, and so are its .cu files. Their private names must therefore differ.

# gpusim_folder_units(RESULT FOLDER [EXCEPT FILE...] [SELDOM_RUN SUBFOLDER...])
# Sets RESULT to the units of FOLDER and of each folder under it. Code that is seldom run is
# optimised less, which takes a third off its compile time and leaves its arithmetic as it is.
function(gpusim_folder_units result top)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "EXCEPT;SELDOM_RUN")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
       ${top}/*.cpp ${top}/*.cu)
  list(REMOVE_ITEM files ${arg_EXCEPT})
  set(units "")
  foreach(file IN LISTS files)
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET file EXTENSION extension)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${file})
    cmake_path(GET path PARENT_PATH name)
    string(MAKE_C_IDENTIFIER ${name} name)
    set(unit ${CMAKE_CURRENT_BINARY_DIR}/units/${name}${extension})
    list(APPEND units ${unit})
    list(APPEND members_${name}${extension} "#include \"${path}\"\n")
    if(folder IN_LIST arg_SELDOM_RUN)
      set_source_files_properties(${unit} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
    endif()
  endforeach()
  list(REMOVE_DUPLICATES units)
  foreach(unit IN LISTS units)
    cmake_path(GET unit FILENAME name)
    list(JOIN members_${name} "" text)
    file(CONFIGURE OUTPUT ${unit} CONTENT "${text}")
  endforeach()
  set(${result} ${units} PARENT_SCOPE)
endfunction()
