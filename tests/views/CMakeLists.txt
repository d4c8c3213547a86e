target_link_options(test_views_summary PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=strdup)

add_executable(summary_cost ../bench/summary_cost.c)
target_link_libraries(summary_cost PRIVATE kp_report)
