# One small C++ program, built in the ways that change what its backtraces can say.
include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER OR NOT KPMPI_WITH_LIBUNWIND OR NOT LIBUNWIND_INCLUDE_DIR
   OR NOT KPMPI_WITH_LIBDW OR NOT LIBDW_LIBRARY OR NOT LIBDW_INCLUDE_DIR)
  return()
endif()
enable_language(CXX)

function(caller name compile link)
  add_executable(${name} caller.cpp)
  target_compile_options(${name} PRIVATE ${compile})
  target_link_options(${name} PRIVATE ${link})
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()
caller(sites_inlined "-O2;-g" "LINKER:--build-id")
caller(sites_plain "-O0;-gdwarf-4" "LINKER:--build-id;-no-pie")
caller(sites_no_id "-O1;-g" "LINKER:--build-id=none")

foreach(name IN ITEMS first second)
  add_library(sites_${name} MODULE plugin.c)
  target_compile_options(sites_${name} PRIVATE -g)
  target_compile_definitions(sites_${name} PRIVATE FUNCTION=${name}_plugin)
endforeach()
