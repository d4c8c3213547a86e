# The readers, built again by clang for libFuzzer with ASan and UBSan, whichever compiler builds the
# rest. What else they call comes from the usual libraries. A sanitized build would only repeat this.
option(KPMPI_WITH_FUZZER "Fuzz the readers, where clang has libFuzzer" ON)
find_program(KPMPI_CLANG clang)
set(sanitizers -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all)
if(KPMPI_WITH_FUZZER AND KPMPI_CLANG AND NOT KPMPI_SANITIZE AND NOT DEFINED KPMPI_LIBFUZZER_STATUS)
  execute_process(COMMAND ${KPMPI_CLANG} ${sanitizers} -x c /dev/null -o fuzzer_check
                          -Wl,--unresolved-symbols=ignore-all
                  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} RESULT_VARIABLE status ERROR_QUIET)
  set(KPMPI_LIBFUZZER_STATUS ${status} CACHE INTERNAL "0 if clang links with libFuzzer")
endif()
if(KPMPI_WITH_FUZZER AND NOT KPMPI_SANITIZE AND KPMPI_LIBFUZZER_STATUS STREQUAL "0")
  set(enabled ON)
endif()
kp_feature("fuzzing" "${enabled}" "clang with libFuzzer, and no KPMPI_SANITIZE")

# Built by the usual compiler too, for its warnings and the linter.
add_library(fuzz_targets OBJECT fuzz_kpt.c fuzz_documents.c consume.c)
target_include_directories(fuzz_targets SYSTEM PRIVATE ${CJSON_INCLUDE_DIR})
if(NOT enabled)
  return()
endif()

set(root ${PROJECT_SOURCE_DIR})
set(fuzzed formats kpreport/base kpreport/read)
list(TRANSFORM fuzzed REPLACE "(.+)" "${root}/\\1/*.c" OUTPUT_VARIABLE source_patterns)
list(TRANSFORM fuzzed REPLACE "(.+)" "${root}/\\1/*.h" OUTPUT_VARIABLE header_patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${root} *.c ${source_patterns})
list(FILTER sources EXCLUDE REGEX "/base/(messages|workers)\\.c$")
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h ${header_patterns})

set(objects)
foreach(source IN LISTS sources)
  string(REPLACE "/" "_" object ${source}.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${root}/${source} ${headers}
    COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${KPMPI_CLANG} ${sanitizers} -O1 -gline-tables-only
            -D_GNU_SOURCE -I${root} -idirafter ${CJSON_INCLUDE_DIR} -DHAVE_DECL_BASENAME=1
            -idirafter ${LIBIBERTY_INCLUDE_DIR} -c ${root}/${source} -o ${object})
  if(NOT source MATCHES "/fuzz_")
    list(APPEND objects ${object})
  endif()
endforeach()

set(programs)
foreach(name IN ITEMS kpt documents)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/fuzz_${name})
  add_custom_command(OUTPUT ${program}
    DEPENDS tests_fuzz_fuzz_${name}.c.o ${objects} kp_report kp_analysis
    COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
    COMMAND ${KPMPI_CLANG} ${sanitizers} tests_fuzz_fuzz_${name}.c.o ${objects} -o ${program}
            $<TARGET_FILE:kp_report> $<TARGET_FILE:kp_analysis> $<TARGET_FILE:kp_formats> ${CJSON_LIBRARY}
            $<TARGET_FILE:ZLIB::ZLIB> ${LIBIBERTY_LIBRARY})
  list(APPEND programs ${program})
endforeach()
add_custom_target(fuzzers ALL DEPENDS ${programs})
