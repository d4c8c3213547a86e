# Finds each installed MPI by asking its compiler wrapper, since FindMPI can find only one.
# Defines the targets kp_mpi_openmpi and kp_mpi_mpich, and lists those found in KPMPI_MPI_FAMILIES.

option(KPMPI_WITH_MPI "Build a shim for each MPI that is found" ON)
set(KPMPI_MPI_COMPILERS "" CACHE STRING "MPI C compiler wrappers to try before those on the PATH")
set(KPMPI_MPI_FAMILIES "")

# The family is what mpi.h says: Intel MPI, Cray MPICH and MVAPICH all define MPICH_VERSION.
function(kp_try_mpi wrapper)
  set(probe ${PROJECT_BINARY_DIR}/CMakeFiles/kp_mpi_probe.c)
  file(WRITE ${probe} "#include <mpi.h>
#if MPI_VERSION >= 3 && !defined(MPI_ABI_VERSION) && defined(OPEN_MPI)
kp_family_openmpi
#elif MPI_VERSION >= 3 && !defined(MPI_ABI_VERSION) && defined(MPICH_VERSION)
kp_family_mpich
#endif
")
  execute_process(COMMAND ${wrapper} -E ${probe} OUTPUT_VARIABLE text ERROR_QUIET)
  if(NOT text MATCHES "\"([^\"]*)/mpi\\.h\".*kp_family_([a-z]+)")
    if(wrapper IN_LIST KPMPI_MPI_COMPILERS)
      message(WARNING "${wrapper} is not the C compiler of an MPI 3 of the Open MPI or MPICH family")
    endif()
    return()
  endif()
  set(family ${CMAKE_MATCH_2})
  if(family IN_LIST KPMPI_MPI_FAMILIES)
    return()
  endif()
  add_library(kp_mpi_${family} INTERFACE)
  target_include_directories(kp_mpi_${family} SYSTEM INTERFACE ${CMAKE_MATCH_1})

  # Only tests and examples link MPI. A wrapper without -show is the project's own compiler.
  execute_process(COMMAND ${wrapper} -show OUTPUT_VARIABLE line ERROR_QUIET)
  separate_arguments(words UNIX_COMMAND "${line}")
  foreach(word IN LISTS words)
    if(word MATCHES "^-I(.+)")
      target_include_directories(kp_mpi_${family} SYSTEM INTERFACE ${CMAKE_MATCH_1})
    elseif(word MATCHES "^-L(.+)")
      target_link_directories(kp_mpi_${family} INTERFACE ${CMAKE_MATCH_1})
    elseif(word MATCHES "^-l")
      target_link_libraries(kp_mpi_${family} INTERFACE ${word})
    endif()
  endforeach()
  set(KPMPI_MPI_FAMILIES ${KPMPI_MPI_FAMILIES} ${family} PARENT_SCOPE)
endfunction()

if(KPMPI_WITH_MPI)
  # The user's choice, then the MPI that `module load` put first, then a distribution's others.
  foreach(kp_wrapper IN LISTS KPMPI_MPI_COMPILERS MPI_C_COMPILER CMAKE_C_COMPILER
                        ITEMS mpicc mpiicx mpiicc cc mpicc.openmpi mpicc.mpich)
    kp_try_mpi(${kp_wrapper})
  endforeach()
endif()
