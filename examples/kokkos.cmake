# Finds Kokkos and MPI for programs that use them, inside the project or in a build of their own.
# Sets Kokkos_FOUND, Kokkos_DEVICES and MPI_CXX_FOUND, and defines kp_example.

set(kokkos_search QUIET)
if(NOT COMMAND kp_feature)
  set(kokkos_search REQUIRED)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
  endif()
  include(${CMAKE_CURRENT_LIST_DIR}/../cmake/targets.cmake)
  cmake_language(DEFER CALL kp_print_features)
endif()

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_CXX_STANDARD 17)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  find_package(Kokkos ${kokkos_search})
endif()

# The Kokkos inside Trilinos 13 names a wrong include folder in its target.
if(Kokkos_FOUND AND Kokkos_INCLUDE_DIRS)
  set_target_properties(Kokkos::kokkos PROPERTIES
                        INTERFACE_INCLUDE_DIRECTORIES "${Kokkos_INCLUDE_DIRS}")
endif()

# A program that uses Kokkos. Imported targets bring their headers in as system headers.
function(kp_example name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Kokkos::kokkos)
  # The code that device compilers generate does not pass the project's warnings.
  if(NOT "CUDA" IN_LIST Kokkos_DEVICES AND NOT "HIP" IN_LIST Kokkos_DEVICES)
    target_link_libraries(${name} PRIVATE kp_settings)
  endif()
  if(KPMPI_SANITIZE)
    target_compile_options(${name} PRIVATE -O0 -g1)
  endif()
endfunction()
