find_package(HDF5 REQUIRED COMPONENTS C)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(gpusim_io STATIC ${sources})
target_link_libraries(gpusim_io PUBLIC gpusim_layouts HDF5::HDF5 fmt::fmt nlohmann_json::nlohmann_json
                                PRIVATE tomlplusplus::tomlplusplus)
