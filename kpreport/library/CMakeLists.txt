add_library(kpmpi_read SHARED reader.c frame.c frames.c stored_frames.c computed_frames.c)
kp_product(kpmpi_read)
set_target_properties(kpmpi_read PROPERTIES VERSION 1.1.0 SOVERSION 1)
target_include_directories(kpmpi_read INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(kpmpi_read PRIVATE $<BUILD_INTERFACE:kp_report>)
target_link_options(kpmpi_read PRIVATE LINKER:--exclude-libs=ALL,--gc-sections,--as-needed)
