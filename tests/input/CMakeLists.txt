add_executable(make_run ../bench/make_run.c)
target_link_libraries(make_run PRIVATE kp_formats)
