find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

gpusim_folder_units(sources src)
set(nanobind_mode NB_STATIC)
if(SKBUILD_SABI_VERSION)  # One wheel for every Python: what depends on its version is on PyPI.
  set(nanobind_mode BACKEND_MODULE nanobind_backend)
endif()
nanobind_add_module(gpusim_python ${nanobind_mode} NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(gpusim_python PRIVATE gpusim_core)
# Other packages in the process have their own fmt, CUDA runtime and more.
target_link_options(gpusim_python PRIVATE LINKER:--exclude-libs,ALL)

# With python/ of the build folder on PYTHONPATH, the package works without being installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/gpusim)
set_target_properties(gpusim_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/gpusim gpusim/*.py gpusim/*.pyi)
foreach(name IN LISTS files ITEMS py.typed)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/gpusim/${name} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  set_target_properties(gpusim gpusim_python PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS gpusim gpusim_core gpusim_python DESTINATION gpusim)
  install(PROGRAMS command.py DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME gpusim)
endif()
