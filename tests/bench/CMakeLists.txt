add_executable(hooks hooks.c)
target_link_libraries(hooks PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
