# Each page of assets/ becomes a list of bytes that page.c includes.
file(GLOB_RECURSE assets CONFIGURE_DEPENDS assets/*)
file(GLOB pages CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/assets assets/*.html)
set(embedded)
foreach(page IN LISTS pages)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${page}.inc)
  add_custom_command(OUTPUT ${output} DEPENDS embed.cmake ${assets} COMMENT "Embedding ${page}"
    COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/assets/${page} -DOUTPUT=${output}
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake VERBATIM)
  list(APPEND embedded ${output})
endforeach()
add_custom_target(kp_pages DEPENDS ${embedded})
add_dependencies(kp_report kp_pages)
target_include_directories(kp_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
