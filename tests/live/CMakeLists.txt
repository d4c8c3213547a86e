foreach(family IN LISTS KPMPI_MPI_FAMILIES)
  add_executable(hangs-${family} hangs.c)
  # Unoptimised, so that equal calls on different lines are not joined.
  target_compile_options(hangs-${family} PRIVATE -O0 -g)
  target_link_libraries(hangs-${family} PRIVATE kp_mpi_${family} ${CMAKE_DL_LIBS})
endforeach()
