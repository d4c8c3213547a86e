add_executable(count_cells count_cells.c)
target_link_libraries(count_cells PRIVATE kpmpi_read m)
