file(GLOB sources CONFIGURE_DEPENDS base/*.c rebind/*.c core/*.c record/*.c save/*.c run/*.c hooks/*.c)
add_library(kpmpi SHARED ${sources})
add_library(kpmpi::kpmpi ALIAS kpmpi)
kp_product(kpmpi)
target_include_directories(kpmpi PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated
                                 INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_options(kpmpi PRIVATE -fno-plt)
target_link_libraries(kpmpi PRIVATE kp_analysis)
# nodelete: Kokkos may dlclose the tool before MPI_Finalize calls back into it.
# now: a signal handler must not enter the loader to bind a symbol.
target_link_options(kpmpi PRIVATE LINKER:-z,nodelete,-z,now,--gc-sections,-Bsymbolic-functions
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# A source that a module forgot to list must fail here, and not in a job. Clang leaves the
# sanitizers' own symbols to the program.
if(NOT KPMPI_SANITIZE)
  target_link_options(kpmpi PRIVATE LINKER:-z,defs)
endif()

# Adds a module's sources to the library; one of them defines kp_module_<name> (see module.h).
function(kp_module name)
  target_sources(kpmpi PRIVATE ${ARGN})
  set_property(GLOBAL APPEND_STRING PROPERTY kp_modules "KP_ENTRY(kp_module_${name})\n")
endfunction()

kp_add_subdirectories(modules/*/CMakeLists.txt)
get_property(modules GLOBAL PROPERTY kp_modules)
file(CONFIGURE OUTPUT generated/modules.inc CONTENT "${modules}")
