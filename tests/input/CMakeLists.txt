add_executable(make_run ../bench/make_run.c)
target_link_libraries(make_run PRIVATE kp_formats)

add_executable(print_through_library print_through_library.c)
target_link_libraries(print_through_library PRIVATE kpmpi_read m)
target_compile_definitions(test_input_every_byte PRIVATE DATA="${CMAKE_CURRENT_SOURCE_DIR}/version-1")
