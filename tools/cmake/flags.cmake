# The target gpusim_flags: the language level, warnings and arithmetic that all our code shares.

find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(gpusim_flags INTERFACE)
target_include_directories(gpusim_flags INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR};${PROJECT_SOURCE_DIR}/include;${PROJECT_BINARY_DIR}/generated>"
  "$<INSTALL_INTERFACE:include;include/gpusim>")
target_link_libraries(gpusim_flags INTERFACE OpenMP::OpenMP_CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# The compilers may not fuse a multiply and an add on their own: they would do so in one variant
# and not in another, and change the bits. The physics calls fmaf where it wants one.
set(cxx_flags -Wall -Wextra -Wshadow -ffp-contract=off -fno-math-errno -fno-trapping-math)
set(cuda_flags --fmad=false --expt-relaxed-constexpr --default-stream=per-thread
               -Xcompiler=-Wall,-Wextra,-ffp-contract=off,-fno-math-errno,-fno-trapping-math,${OpenMP_CXX_FLAGS})
set(CMAKE_CUDA_STANDARD 20)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # It does not know nvcc's flag.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

# The same objects go into the program and into Python's module, and are inlined as in a program.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>
                    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fno-semantic-interposition>)

if(GPUSIM_WERROR)
  list(APPEND cxx_flags -Werror)
  list(APPEND cuda_flags --Werror=all-warnings -Xcompiler=-Werror)
endif()

# AVX2 and FMA where the building machine has them.
include(CheckCXXSourceRuns)
check_cxx_source_runs("int main() { return !__builtin_cpu_supports(\"x86-64-v3\"); }" GPUSIM_HOST_V3)
if(GPUSIM_HOST_V3)
  set(default_march x86-64-v3)
endif()
set(GPUSIM_MARCH "${default_march}" CACHE STRING "Value of -march; empty for the compiler's default")
if(GPUSIM_MARCH)
  list(APPEND cxx_flags -march=${GPUSIM_MARCH})
  list(APPEND cuda_flags -Xcompiler=-march=${GPUSIM_MARCH})
endif()

# A program outside gets the same arithmetic, and keeps its own warnings.
foreach(language CXX CUDA)
  string(TOLOWER ${language}_flags name)
  list(TRANSFORM ${name} REPLACE "-Wall,-Wextra," "" OUTPUT_VARIABLE arithmetic)
  list(FILTER arithmetic EXCLUDE REGEX "-W")
  target_compile_options(gpusim_flags INTERFACE
    "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:${language}>:${${name}}>>"
    "$<INSTALL_INTERFACE:$<$<COMPILE_LANGUAGE:${language}>:${arithmetic}>>")
endforeach()
target_compile_features(gpusim_flags INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)

# Half of the time that a C++ file takes to compile goes into these headers.
function(gpusim_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <chrono> <cmath> <filesystem> <fstream> <functional> <map> <memory>
    <optional> <span> <sstream> <string> <variant> <vector> ${ARGN})
endfunction()
