include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER OR NOT KPMPI_WITH_LIBUNWIND OR NOT LIBUNWIND_INCLUDE_DIR
   OR NOT KPMPI_WITH_LIBDW OR NOT LIBDW_LIBRARY OR NOT LIBDW_INCLUDE_DIR)
  return()
endif()
enable_language(CXX)

add_executable(sampled sampled.cpp)
target_compile_features(sampled PRIVATE cxx_std_17)
target_compile_options(sampled PRIVATE -O2 -g -fopenmp -fno-optimize-sibling-calls)
target_link_options(sampled PRIVATE -fopenmp)
target_link_libraries(sampled PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_library(sampled_plugin MODULE plugin.c)
