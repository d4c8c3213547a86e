add_executable(timeline_load load.c)
target_link_libraries(timeline_load PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

add_library(timeline_faults MODULE faults.c)
target_link_libraries(timeline_faults PRIVATE ${CMAKE_DL_LIBS})
# It is preloaded, ahead of any sanitizer's runtime.
target_compile_options(timeline_faults PRIVATE -fno-sanitize=all)
target_link_options(timeline_faults PRIVATE -fno-sanitize=all)

foreach(family IN LISTS KPMPI_MPI_FAMILIES)
  add_executable(timeline_messages-${family} messages.c)
  target_link_libraries(timeline_messages-${family} PRIVATE kp_mpi_${family} ${CMAKE_DL_LIBS})
endforeach()
