# What `cmake --install` puts into a prefix, and CPack into a tarball.

include(CMakePackageConfigHelpers)

install(TARGETS gpusim DESTINATION bin)
install(DIRECTORY configs examples DESTINATION share/gpusim PATTERN data EXCLUDE PATTERN "build*" EXCLUDE)
install(DIRECTORY docs DESTINATION share/doc/gpusim)
install(FILES CHANGELOG.md LICENSE DESTINATION share/doc/gpusim)
install(FILES README.md DESTINATION share/doc/gpusim OPTIONAL)

# The input of the examples that read a file.
install(CODE [[
  set(configs "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/share/gpusim/configs")
  execute_process(COMMAND "$<TARGET_FILE:gpusim>" generate --config "${configs}/example_input.toml"
                          --set pipeline.device=cpu --overwrite --out "${configs}/data/particles.h5"
                  ERROR_VARIABLE log RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "Could not make the examples' input: ${status}\n${log}")
  endif()
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_PREFIX}/share/gpusim/configs/data/particles.h5")
]])

foreach(name flags layouts kernels_archive kernels io sim_archive sim)
  set_target_properties(gpusim_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS gpusim_${name} EXPORT gpusimTargets ARCHIVE DESTINATION lib)
endforeach()
install(CODE "set(header_folders [[${PROJECT_SOURCE_DIR};${PROJECT_SOURCE_DIR}/include;${PROJECT_BINARY_DIR}/generated]])")
install(SCRIPT tools/cmake/install_headers.cmake)

set(package ${PROJECT_BINARY_DIR}/package/gpusimConfig)
configure_file(tools/cmake/gpusimConfig.cmake.in ${package}.cmake @ONLY)
write_basic_package_version_file(${package}Version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT gpusimTargets NAMESPACE gpusim:: DESTINATION lib/cmake/gpusim)
install(FILES ${package}.cmake ${package}Version.cmake tools/cmake/fftw.cmake tools/cmake/zip.cmake
              ${PROJECT_BINARY_DIR}/package/plugin_stamp.cpp
        DESTINATION lib/cmake/gpusim)

set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/docs/licences.md)
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME gpusim-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME gpusim-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)
string(REGEX REPLACE "[][+.*?^$()|]" "\\\\\\0" root "${PROJECT_SOURCE_DIR}")
set(CPACK_SOURCE_IGNORE_FILES
    "^${root}/(build[^/]*|out|configs/data|\\.git|\\.venv|\\.[a-z]+_cache)(/|$)" "/__pycache__(/|$)")
include(CPack)
