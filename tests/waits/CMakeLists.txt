foreach(family IN LISTS KPMPI_MPI_FAMILIES)
  foreach(name IN ITEMS planted traffic)
    add_executable(waits-${name}-${family} ${name}.c)
    target_link_libraries(waits-${name}-${family} PRIVATE kp_mpi_${family} ${CMAKE_DL_LIBS}
                                                          Threads::Threads)
  endforeach()
endforeach()
