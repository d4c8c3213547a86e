add_executable(steps_loop loop.c)
target_link_libraries(steps_loop PRIVATE ${CMAKE_DL_LIBS})
