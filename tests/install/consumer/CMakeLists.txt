# A user's project, which takes kpmpi from a git repository (KPMPI_URL) or from an installed package.
cmake_minimum_required(VERSION 3.19)
project(consumer C)

if(KPMPI_URL)
  include(FetchContent)
  FetchContent_Declare(kpmpi GIT_REPOSITORY ${KPMPI_URL} GIT_TAG ${KPMPI_COMMIT})
  FetchContent_MakeAvailable(kpmpi)
else()
  find_package(kpmpi 0.1 REQUIRED)
endif()

add_executable(app ${KPMPI_EXAMPLE})
target_link_libraries(app PRIVATE kpmpi::kpmpi)
file(GENERATE OUTPUT paths.txt CONTENT "$<TARGET_FILE:kpmpi::kpreport>\n")
