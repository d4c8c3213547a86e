file(GLOB sources CONFIGURE_DEPENDS *.c ledger/*.c reduce/*.c waits/*.c)
kp_module(mpi ${sources})

include(shim/calls.cmake)
kp_generate_calls(${CMAKE_CURRENT_SOURCE_DIR}/shim/calls.txt ${CMAKE_CURRENT_BINARY_DIR}/calls.inc)

# A shim takes only its family's headers. Linking would tie it to one library of the family, and
# load that beside the job's own.
foreach(family IN ITEMS openmpi mpich)
  set(found_${family} OFF)
  if(TARGET kp_mpi_${family})
    set(found_${family} ON)
    kp_plugin(mpi_${family} shim/entry.c shim/traffic.c shim/bytes.c shim/objects.c shim/wrappers.c)
    target_include_directories(mpi_${family} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
    target_include_directories(mpi_${family} SYSTEM PRIVATE
                               $<TARGET_PROPERTY:kp_mpi_${family},INTERFACE_INCLUDE_DIRECTORIES>)
    target_compile_options(mpi_${family} PRIVATE -fexceptions)
  endif()
endforeach()
kp_feature("reduction and MPI calls under Open MPI" ${found_openmpi} "its mpicc")
kp_feature("reduction and MPI calls under MPICH" ${found_mpich} "its mpicc")
