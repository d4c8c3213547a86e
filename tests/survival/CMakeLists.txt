add_library(injected_faults MODULE faults.c)
target_link_libraries(injected_faults PRIVATE ${CMAKE_DL_LIBS})
add_executable(hostile hostile.c)
target_link_libraries(hostile PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
