# The Kokkos program behind the GPU tests and the GPU benchmark. It builds with the project when that
# is given a Kokkos with CUDA, or on its own:  cmake -S tests/gpu/kokkos -B b -DKokkos_ROOT=/path
cmake_minimum_required(VERSION 3.18)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(kpmpi_gpu_workloads LANGUAGES CXX)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/../../../examples/kokkos.cmake)
if("CUDA" IN_LIST Kokkos_DEVICES)
  add_executable(gpu_workloads workloads.cpp)
  # In place of the tests' settings: the code that nvcc generates does not pass their warnings.
  set_target_properties(gpu_workloads PROPERTIES LINK_LIBRARIES "Kokkos::kokkos")
  if(MPI_CXX_FOUND)
    target_link_libraries(gpu_workloads PRIVATE MPI::MPI_CXX)
    target_compile_definitions(gpu_workloads PRIVATE WITH_MPI)
  endif()
endif()
