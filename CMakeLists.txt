cmake_minimum_required(VERSION 3.19)
project(kpmpi VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A profiler for Kokkos + MPI programs that can stay switched on")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" KPMPI_TOP_LEVEL)
if(KPMPI_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()

option(KPMPI_TESTS "Build the tests and benchmarks" OFF)
option(KPMPI_EXAMPLES "Build the examples that the installed Kokkos and MPI allow" ${KPMPI_TESTS})
option(KPMPI_WERROR "Make compiler warnings errors" ${KPMPI_TESTS})
set(KPMPI_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/targets.cmake)

find_package(ZLIB REQUIRED)
find_package(Threads REQUIRED)
include(cmake/mpi.cmake)

add_subdirectory(formats)
add_subdirectory(analysis)
add_subdirectory(libkpmpi)
add_subdirectory(kpreport)
add_subdirectory(packaging)
if(KPMPI_TESTS)
  enable_testing()
endif()
if(KPMPI_EXAMPLES)
  add_subdirectory(examples)
endif()
if(KPMPI_TESTS)
  add_subdirectory(tests)
endif()

kp_print_features()
