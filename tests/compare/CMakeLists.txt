# The profiler with one kernel made slower, for tests/bench/gate_rates.py.
add_library(slow_kernel MODULE slow_kernel.c)
target_link_options(slow_kernel PRIVATE LINKER:--no-as-needed)
target_link_libraries(slow_kernel PRIVATE kpmpi ${CMAKE_DL_LIBS})
set_target_properties(slow_kernel PROPERTIES PREFIX "")

target_sources(test_compare_histogram PRIVATE ${PROJECT_SOURCE_DIR}/libkpmpi/record/histogram.c)
