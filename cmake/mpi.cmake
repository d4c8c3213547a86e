# Finds each installed MPI by asking its compiler wrapper, since FindMPI can find only one.
# Defines the targets kp_mpi_openmpi and kp_mpi_mpich, and lists those found in KPMPI_MPI_FAMILIES.

option(KPMPI_WITH_MPI "Build a shim for each MPI that is found" ON)
set(KPMPI_MPI_FAMILIES "")

function(kp_find_mpi family)
  string(TOUPPER ${family} upper)
  find_program(KPMPI_${upper}_COMPILER mpicc.${family})
  if(NOT KPMPI_${upper}_COMPILER)
    return()
  endif()
  execute_process(COMMAND ${KPMPI_${upper}_COMPILER} -show OUTPUT_VARIABLE line)
  separate_arguments(words UNIX_COMMAND "${line}")
  add_library(kp_mpi_${family} INTERFACE)
  foreach(word IN LISTS words)
    if(word MATCHES "^-I(.+)")
      target_include_directories(kp_mpi_${family} SYSTEM INTERFACE ${CMAKE_MATCH_1})
    elseif(word MATCHES "^-[lL]")
      target_link_libraries(kp_mpi_${family} INTERFACE ${word})
    endif()
  endforeach()
  set(KPMPI_MPI_FAMILIES ${KPMPI_MPI_FAMILIES} ${family} PARENT_SCOPE)
endfunction()

if(KPMPI_WITH_MPI)
  kp_find_mpi(openmpi)
  kp_find_mpi(mpich)
endif()
