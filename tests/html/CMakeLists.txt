# One process for all browser_*.py, so that Chromium starts once.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} browser_*.py)
add_test(NAME html/browser WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND ${KPMPI_PYTHON} -m pytest ${files})
set_tests_properties(html/browser PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
  ENVIRONMENT "KP_TEST_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
