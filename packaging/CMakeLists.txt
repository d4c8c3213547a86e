# The install rules and the packages. Every installed file finds the others by a relative path, so the
# prefix may be moved.
include(CMakePackageConfigHelpers)

add_executable(kpmpi::kpreport ALIAS kpreport)
set(libraries kpmpi)
if(TARGET kpmpi_read)
  list(APPEND libraries kpmpi_read)
endif()
set_target_properties(kpreport ${libraries} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS kpreport ${libraries} EXPORT kpmpi)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/kpmpi)
install(EXPORT kpmpi NAMESPACE kpmpi:: FILE kpmpiTargets.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(kpmpiConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES kpmpiConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/kpmpiConfigVersion.cmake
              ${PROJECT_SOURCE_DIR}/cmake/KpmpiTest.cmake DESTINATION ${cmake_folder})
# For a project that takes kpmpi in as a subdirectory.
include(${PROJECT_SOURCE_DIR}/cmake/KpmpiTest.cmake)

set(data_folder ${CMAKE_INSTALL_DATADIR}/kpmpi)
file(RELATIVE_PATH pkgconfig_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH module_to_prefix ${CMAKE_INSTALL_FULL_DATADIR}/modulefiles/kpmpi ${CMAKE_INSTALL_PREFIX})
foreach(library IN LISTS libraries)
  configure_file(library.pc.in ${library}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
configure_file(modulefile.in modulefile @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/modulefile RENAME ${PROJECT_VERSION}
        DESTINATION ${CMAKE_INSTALL_DATADIR}/modulefiles/kpmpi)
install(FILES ${PROJECT_SOURCE_DIR}/docs/report.schema.json grafana-dashboard.json DESTINATION ${data_folder})
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md
        DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/kpmpi)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/kpmpi)

# The generator runs at build time, so a cross build goes without.
if(NOT CMAKE_CROSSCOMPILING)
  set(manual ${CMAKE_CURRENT_BINARY_DIR}/generated)
  add_executable(kp_manual manual/main.c manual/man_pages.c manual/completion.c
                           ${PROJECT_SOURCE_DIR}/libkpmpi/core/option_table.c)
  kp_product(kp_manual)
  target_link_libraries(kp_manual PRIVATE kp_report)
  set_target_properties(kp_manual PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_custom_command(TARGET kp_manual POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}/man1 ${manual}/man7
    COMMAND kp_manual ${manual})
  install(DIRECTORY ${manual}/man1 ${manual}/man7 TYPE MAN)
  install(FILES ${manual}/kpreport DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES ${manual}/_kpreport DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
endif()

if(KPMPI_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  find_program(KPMPI_DPKG dpkg)
  if(KPMPI_DPKG)
    list(APPEND CPACK_GENERATOR DEB)
  endif()
  set(CPACK_PACKAGE_CONTACT "The kpmpi maintainers")
  set(CPACK_PACKAGE_VENDOR kpmpi)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  # By hand: the shims load only into programs that already have their MPI or CUDA, and so must not
  # pull those in.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, zlib1g, libcjson1")
  get_target_property(report_libraries kp_report LINK_LIBRARIES)
  if(report_libraries MATCHES "libdw")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libdw1 | libdw1t64")
  endif()
  if(report_libraries MATCHES "libotf2")
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libopen-trace-format2-10")
  endif()
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libunwind8, libstdc++6")
  set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/;/\\\\.venv/;/build[^/]*/")
  include(CPack)
endif()
