if(TARGET kpmpi_read)
  add_executable(read_profile read_profile.c)
  target_link_libraries(read_profile PRIVATE kpmpi_read)
endif()
