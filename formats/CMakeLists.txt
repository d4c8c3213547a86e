# The demangler of the C++ runtime refuses names of over 1 KiB, and cannot be stopped. This one is
# linked statically, so the application's process loads nothing for it.
find_path(LIBIBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty)
find_library(LIBIBERTY_LIBRARY iberty)
if(NOT LIBIBERTY_INCLUDE_DIR OR NOT LIBIBERTY_LIBRARY)
  message(FATAL_ERROR "kpmpi needs libiberty: install libiberty-dev (binutils-devel on Red Hat and "
                      "SUSE), or add its prefix to CMAKE_PREFIX_PATH")
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(kp_formats STATIC ${sources})
kp_product(kp_formats)
target_compile_options(kp_formats PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(kp_formats PUBLIC ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS} m
                                        ${LIBIBERTY_LIBRARY})
target_include_directories(kp_formats SYSTEM PRIVATE ${LIBIBERTY_INCLUDE_DIR})
target_compile_definitions(kp_formats PRIVATE HAVE_DECL_BASENAME=1) # for libiberty.h
