add_executable(steps_loop loop.c)
target_link_libraries(steps_loop PRIVATE ${CMAKE_DL_LIBS})

add_library(stalled_disk MODULE stalled_disk.c)
# It is preloaded, ahead of any sanitizer's runtime.
target_compile_options(stalled_disk PRIVATE -fno-sanitize=all)
target_link_options(stalled_disk PRIVATE -fno-sanitize=all)
