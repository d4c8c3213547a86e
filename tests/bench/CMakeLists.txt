add_executable(hooks hooks.c)
target_link_libraries(hooks PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(KPMPI_EXAMPLES)
  include(${PROJECT_SOURCE_DIR}/examples/kokkos.cmake)
  if(Kokkos_FOUND)
    kp_example(kernel_loop kernel_loop.cpp)
  endif()
endif()

add_executable(gate_draws gate_draws.c)
target_link_libraries(gate_draws PRIVATE kp_report)
add_executable(gate_neighbour gate_neighbour.c)
target_link_libraries(gate_neighbour PRIVATE m)
