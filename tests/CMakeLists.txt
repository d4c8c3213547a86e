# Every tests/*/test_*.c and test_*.py is a CTest test named <folder>/<rest of its name>. A folder
# that needs programs of its own builds them in its CMakeLists.txt, into tests/bin.

set(KPMPI_PYTHON python3 CACHE STRING "A Python with the packages of ci/requirements.txt")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
link_libraries(kp_settings)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.c */test_*.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE "/test_(.*)\\.(c|py)$" "/\\1" name ${file})
  if(file MATCHES "\\.c$")
    string(REPLACE "/" "_" target test_${name})
    add_executable(${target} ${file})
    target_link_libraries(${target} PRIVATE kp_report)
    add_test(NAME ${name} COMMAND ${target})
  else()
    add_test(NAME ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
             COMMAND ${KPMPI_PYTHON} -m pytest tests/${file})
  endif()
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "KP_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()

kp_add_subdirectories(*/CMakeLists.txt)
