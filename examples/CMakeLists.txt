# Real programs to profile. They build with the project (-DKPMPI_EXAMPLES=ON), or on their own
# against any Kokkos:  cmake -S examples -B b -DKokkos_ROOT=/path && cmake --build b
cmake_minimum_required(VERSION 3.18)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(kpmpi_examples LANGUAGES CXX)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/kokkos.cmake)
kp_add_subdirectories(*/CMakeLists.txt)
