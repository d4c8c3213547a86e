add_library(mock_view_driver SHARED mock_driver.c)
set_target_properties(mock_view_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/view-driver)
