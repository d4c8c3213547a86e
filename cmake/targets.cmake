# What every target of the project shares, and the list of optional parts.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(kp_settings INTERFACE)
target_include_directories(kp_settings INTERFACE ${PROJECT_SOURCE_DIR}
                                                 ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(kp_settings INTERFACE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>
                                                 KP_VERSION="${PROJECT_VERSION}")
# A parent project with no build type still gets an optimised profiler.
target_compile_options(kp_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wconversion;$<$<BOOL:${KPMPI_WERROR}>:-Werror>>"
  $<$<AND:$<COMPILE_LANGUAGE:C>,$<CONFIG:>>:-O2>)
# In C++, g++ leaves this out of -Wconversion, and Kokkos's index types change with its version.
target_compile_options(kp_settings INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-Wno-sign-conversion>)
if(KPMPI_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C>:-fsanitize=${KPMPI_SANITIZE};-fno-sanitize-recover=all;-O1;-g1>")
  add_link_options(-fsanitize=${KPMPI_SANITIZE})
endif()

# A part of the product: project settings, and symbols hidden unless marked.
function(kp_product target)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:kp_settings>)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden)
endfunction()

# lib/kpmpi/<name>.so, which libkpmpi opens at run time with kp_plugin_open.
# It is built with its final search path: CMake would pad another with empty entries, which mean
# the current folder.
function(kp_plugin name)
  add_library(${name} MODULE ${ARGN})
  kp_product(${name})
  set_target_properties(${name} PROPERTIES PREFIX "" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kpmpi)
  add_dependencies(kpmpi ${name})
  install(TARGETS ${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/kpmpi)
endfunction()

# Adds the folder of each CMakeLists.txt that the given patterns match.
macro(kp_add_subdirectories)
  file(GLOB kp_lists CONFIGURE_DEPENDS ${ARGN})
  foreach(kp_list IN LISTS kp_lists)
    get_filename_component(kp_folder ${kp_list} DIRECTORY)
    add_subdirectory(${kp_folder})
  endforeach()
endmacro()

# Notes an optional part for the summary. `needs` says what would switch it on.
function(kp_feature name enabled needs)
  if(enabled)
    set_property(GLOBAL APPEND PROPERTY kp_features "on   ${name}")
  else()
    set_property(GLOBAL APPEND PROPERTY kp_features "off  ${name} (needs ${needs})")
  endif()
endfunction()

function(kp_print_features)
  get_property(features GLOBAL PROPERTY kp_features)
  message(STATUS "kpmpi ${PROJECT_VERSION}, optional parts:")
  foreach(feature IN LISTS features)
    message(STATUS "  ${feature}")
  endforeach()
endfunction()
