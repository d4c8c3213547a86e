set(reduce ${PROJECT_SOURCE_DIR}/libkpmpi/modules/mpi/reduce)
add_executable(mpi-simulate-roll-call simulate_roll_call.c ${reduce}/roll_call.c
               ${PROJECT_SOURCE_DIR}/libkpmpi/save/meeting.c ${PROJECT_SOURCE_DIR}/libkpmpi/base/small_file.c)
target_link_libraries(mpi-simulate-roll-call PRIVATE kp_formats)
add_executable(mpi-simulate-tree simulate_tree.c simulated_series.c simulated_waits.c
               ${reduce}/tree.c)
target_link_libraries(mpi-simulate-tree PRIVATE kp_analysis)
target_link_options(mpi-simulate-tree PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)

link_libraries(${CMAKE_DL_LIBS})
add_executable(mpi-interpreter interpreter.c)
add_executable(mpi-by-name by_name.c)
add_library(mpi-odd MODULE odd_mpi.c)
add_library(mpi-linked OBJECT linked.c)

# mpi-<name>-<family>: linked.c, linked with LINK after FLAGS have built SOURCES.
function(kp_linked name family)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;FLAGS;LINK")
  set(target mpi-${name}-${family})
  add_executable(${target} $<TARGET_OBJECTS:mpi-linked> ${arg_SOURCES})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF LINKER_LANGUAGE C)
  target_compile_options(${target} PRIVATE ${arg_FLAGS})
  target_link_libraries(${target} PRIVATE ${arg_LINK} kp_mpi_${family})
endfunction()

foreach(family IN LISTS KPMPI_MPI_FAMILIES)
  foreach(name IN ITEMS every_call newer_calls costs)
    add_executable(mpi-${name}-${family} ${name}.c)
    target_link_libraries(mpi-${name}-${family} PRIVATE kp_mpi_${family} Threads::Threads)
  endforeach()

  add_library(mpi-work-${family} SHARED work.c)
  add_library(mpi-plugin-${family} MODULE work.c)
  add_library(mpi-tool-${family} SHARED other_tool.c)
  add_library(mpi-tooled-plugin-${family} MODULE work.c)
  target_link_libraries(mpi-tooled-plugin-${family} PRIVATE mpi-tool-${family})
  foreach(name IN ITEMS work plugin tool tooled-plugin)
    target_link_libraries(mpi-${name}-${family} PRIVATE kp_mpi_${family})
  endforeach()
  foreach(name IN ITEMS plugin tooled-plugin)
    target_compile_definitions(mpi-${name}-${family} PRIVATE work=plugin_work)
  endforeach()

  kp_linked(pie ${family} SOURCES work.c FLAGS -fPIE LINK -pie -Wl,-z,lazy)
  kp_linked(fixed ${family} SOURCES work.c FLAGS -fno-pie LINK -no-pie -Wl,-z,lazy)
  kp_linked(relro ${family} SOURCES work.c FLAGS -fPIE LINK -pie -Wl,-z,relro,-z,now)
  kp_linked(noplt ${family} SOURCES work.c FLAGS -fPIE -fno-plt LINK -pie -Wl,-z,relro)
  kp_linked(shared ${family} LINK mpi-work-${family})
  kp_linked(tool-linked ${family} SOURCES work.c FLAGS -fPIE LINK mpi-tool-${family})
  kp_linked(tool-inside ${family} SOURCES work.c other_tool.c FLAGS -fPIE)

  find_program(KPMPI_FORTRAN_${family} mpif90.${family})
  find_program(KPMPI_GFORTRAN gfortran)
  if(KPMPI_FORTRAN_${family} AND KPMPI_GFORTRAN)
    set(library ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libmpi-fortran-${family}.so)
    add_custom_command(OUTPUT ${library} DEPENDS work.f90 COMMAND ${KPMPI_FORTRAN_${family}} -w
                       -shared -fPIC ${CMAKE_CURRENT_SOURCE_DIR}/work.f90 -o ${library})
    kp_linked(fortran ${family} SOURCES ${library} LINK ${library})
  endif()
endforeach()

# Debian's static MPICH, which needs UCX and hwloc.
find_library(KPMPI_STATIC_MPICH libmpich.a)
foreach(name IN ITEMS ucp ucs hwloc)
  find_library(KPMPI_STATIC_MPICH_${name} NAMES ${name} lib${name}.so.0 lib${name}.so.15)
  list(APPEND static_needs ${KPMPI_STATIC_MPICH_${name}})
endforeach()
if(TARGET kp_mpi_mpich AND KPMPI_STATIC_MPICH AND NOT static_needs MATCHES "NOTFOUND")
  add_executable(mpi-static-mpich $<TARGET_OBJECTS:mpi-linked> work.c)
  target_include_directories(mpi-static-mpich SYSTEM PRIVATE
                             $<TARGET_PROPERTY:kp_mpi_mpich,INTERFACE_INCLUDE_DIRECTORIES>)
  target_link_libraries(mpi-static-mpich PRIVATE ${KPMPI_STATIC_MPICH} ${static_needs}
                                                 Threads::Threads m)
endif()
