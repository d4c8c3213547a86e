# Its clock_gettime must stand in for that of the C library.
function(kp_mimic name)
  add_executable(${name} mimic.c)
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(${name} PRIVATE m ${CMAKE_DL_LIBS})
endfunction()

kp_mimic(tuning_mimic)
if("openmpi" IN_LIST KPMPI_MPI_FAMILIES)
  kp_mimic(tuning_mimic-openmpi)
  target_compile_definitions(tuning_mimic-openmpi PRIVATE WITH_MPI)
  target_link_libraries(tuning_mimic-openmpi PRIVATE kp_mpi_openmpi)
endif()

target_sources(test_tuning_search PRIVATE ${PROJECT_SOURCE_DIR}/libkpmpi/modules/tuning/search.c)
