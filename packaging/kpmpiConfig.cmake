# Defines kpmpi::kpmpi, kpmpi::kpmpi_read, kpmpi::kpreport and the function of KpmpiTest.cmake.
include("${CMAKE_CURRENT_LIST_DIR}/kpmpiTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/KpmpiTest.cmake")
