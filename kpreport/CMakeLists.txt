find_path(CJSON_INCLUDE_DIR cjson/cJSON.h)
find_library(CJSON_LIBRARY cjson)
if(NOT CJSON_INCLUDE_DIR OR NOT CJSON_LIBRARY)
  message(FATAL_ERROR "kpreport needs cJSON: install libcjson-dev, or add its prefix to "
                      "CMAKE_PREFIX_PATH")
endif()

# commands/NAME.c defines kp_command_NAME.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c$" "KP_ENTRY(kp_command_\\1)\n")
string(JOIN "" entries ${commands})
file(CONFIGURE OUTPUT generated/commands.inc CONTENT "${entries}")

# Everything but main and libkpmpi_read, so that tests can link it. render/otf2 chooses its own sources.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/kpreport/(main\\.c$|render/otf2/|library/)")
add_library(kp_report STATIC ${sources})
kp_product(kp_report)
target_include_directories(kp_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(kp_report SYSTEM PUBLIC ${CJSON_INCLUDE_DIR})
target_link_libraries(kp_report PUBLIC kp_analysis ${CJSON_LIBRARY})
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
target_compile_definitions(kp_report PRIVATE KP_BIN_TO_LIB="${bin_to_lib}")

add_executable(kpreport main.c)
kp_product(kpreport)
target_link_libraries(kpreport PRIVATE kp_report)

kp_add_subdirectories(*/CMakeLists.txt */*/CMakeLists.txt)
