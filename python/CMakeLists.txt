# What pip builds: a copy of libkpmpi_read for the package, so that it needs no installed kpmpi.
cmake_minimum_required(VERSION 3.19)
project(kpmpi_python LANGUAGES NONE)

if(DEFINED ENV{KPMPI_READ_LIBRARY})
  if(NOT EXISTS "$ENV{KPMPI_READ_LIBRARY}" OR NOT IS_ABSOLUTE "$ENV{KPMPI_READ_LIBRARY}")
    message(FATAL_ERROR "KPMPI_READ_LIBRARY is \"$ENV{KPMPI_READ_LIBRARY}\", and must be the full "
                        "path of libkpmpi_read.so")
  endif()
  get_filename_component(library "$ENV{KPMPI_READ_LIBRARY}" REALPATH)
else()
  set(KPMPI_WITH_OTF2 OFF CACHE BOOL "Only kpreport exports")
  add_subdirectory(.. kpmpi EXCLUDE_FROM_ALL)
  add_custom_target(reader ALL)
  add_dependencies(reader kpmpi_read)
  set(library $<TARGET_FILE:kpmpi_read>)
endif()
install(PROGRAMS ${library} DESTINATION kpmpi RENAME libkpmpi_read.so)
