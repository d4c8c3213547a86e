# libkpmpi_walkthrough.so is libkpmpi with the modules of docs/adding-a-metric.md. It reuses the
# library's objects, except for its list of modules.
set(page ${PROJECT_SOURCE_DIR}/docs/adding-a-metric.md)
set(here ${CMAKE_CURRENT_BINARY_DIR})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
execute_process(COMMAND ${KPMPI_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/extract.py ${page} ${here}/modules
                COMMAND_ERROR_IS_FATAL ANY)

add_library(kpmpi_walkthrough MODULE ${PROJECT_SOURCE_DIR}/libkpmpi/hooks/module_list.c
                                     "$<FILTER:$<TARGET_OBJECTS:kpmpi>,EXCLUDE,module_list>")
add_dependencies(kpmpi_walkthrough kpmpi)
target_include_directories(kpmpi_walkthrough PRIVATE ${here})
target_link_libraries(kpmpi_walkthrough PRIVATE kp_analysis)
target_link_options(kpmpi_walkthrough PRIVATE $<TARGET_PROPERTY:kpmpi,LINK_OPTIONS>)
# It lies beside libkpmpi.so, from where it finds the MPI shims.
set_target_properties(kpmpi_walkthrough PROPERTIES C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

function(kp_module name)
  target_sources(kpmpi_walkthrough PRIVATE ${ARGN})
  set_property(GLOBAL APPEND_STRING PROPERTY kp_modules "KP_ENTRY(kp_module_${name})\n")
endfunction()

foreach(module freed sizes)
  add_subdirectory(${here}/modules/${module} ${here}/${module})
endforeach()
get_property(modules GLOBAL PROPERTY kp_modules)
file(CONFIGURE OUTPUT modules.inc CONTENT "${modules}")
