# kpmpi_add_test(NAME name COMMAND word... BASELINE path
#                [RUNS count] [RULES file] [THRESHOLD percent] [MIN_SHARE percent]
#                [WORKING_DIRECTORY folder] [ENVIRONMENT NAME=value...])
#
# Adds a CTest test that profiles the command RUNS times (3) and fails unless `kpreport compare`
# passes against BASELINE, and a target <name>-baseline that records BASELINE as a folder of JSON
# reports. A word that names an executable target stands for its file. BASELINE and RULES are
# relative to the current source folder. This file is also the script that both of them run.

cmake_policy(PUSH)
cmake_policy(VERSION 3.18)

function(kpmpi_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg ""
    "NAME;BASELINE;RUNS;RULES;THRESHOLD;MIN_SHARE;WORKING_DIRECTORY" "COMMAND;ENVIRONMENT")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND OR NOT DEFINED arg_BASELINE)
    message(FATAL_ERROR "kpmpi_add_test needs NAME, COMMAND and BASELINE")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "kpmpi_add_test does not understand: "
                        "${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  elseif(NOT DEFINED arg_RUNS)
    set(arg_RUNS 3)
  elseif(NOT arg_RUNS MATCHES "^[1-9][0-9]*$")
    message(FATAL_ERROR "kpmpi_add_test: RUNS must be 1 or more, not '${arg_RUNS}'")
  endif()

  get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)
  get_filename_component(directory "${arg_WORKING_DIRECTORY}" ABSOLUTE
                         BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  if(DEFINED arg_RULES)
    get_filename_component(arg_RULES "${arg_RULES}" ABSOLUTE)
  endif()
  set(options "")
  foreach(name IN ITEMS RULES THRESHOLD MIN_SHARE)
    if(DEFINED arg_${name})
      string(TOLOWER "${name}" option)
      string(REPLACE "_" "-" option "${option}")
      list(APPEND options "--${option}=${arg_${name}}")
    endif()
  endforeach()

  # Bracket arguments carry blanks, quotes and semicolons into the script unchanged.
  set(words "")
  set(targets "")
  foreach(word IN LISTS arg_ENVIRONMENT)
    string(APPEND words " [==[${word}]==]")
  endforeach()
  string(APPEND words " [==[$<TARGET_FILE:kpmpi::kpreport>]==] run --")
  foreach(word IN LISTS arg_COMMAND)
    if(TARGET "${word}")
      get_target_property(type "${word}" TYPE)
      if(type STREQUAL "EXECUTABLE")
        list(APPEND targets "${word}")
        set(word "$<TARGET_FILE:${word}>")
      endif()
    endif()
    string(APPEND words " [==[${word}]==]")
  endforeach()

  string(REGEX REPLACE "[^A-Za-z0-9_.+-]" "_" stem "${arg_NAME}")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/kpmpi-tests/${stem}")
  set(script "${folder}/test$<CONFIG>.cmake")
  file(GENERATE OUTPUT "${script}" CONTENT "
include([==[${CMAKE_CURRENT_FUNCTION_LIST_FILE}]==])
set(kpreport [==[$<TARGET_FILE:kpmpi::kpreport>]==])
set(folder [==[${folder}]==])
set(baseline [==[${baseline}]==])
set(baseline_target ${stem}-baseline)
set(options [==[${options}]==])
set(runs ${arg_RUNS})
macro(kpmpi_launch)
  execute_process(COMMAND \"\${CMAKE_COMMAND}\" -E env ${words}
                  WORKING_DIRECTORY [==[${directory}]==] RESULT_VARIABLE status)
endmacro()
kpmpi_run_test()
")
  add_test(NAME "${arg_NAME}" COMMAND "${CMAKE_COMMAND}" -P "${script}")
  # Tests that run beside it would slow it down.
  set_tests_properties("${arg_NAME}" PROPERTIES RUN_SERIAL TRUE LABELS performance)
  add_custom_target(${stem}-baseline COMMAND "${CMAKE_COMMAND}" -DRECORD=ON -P "${script}"
                    USES_TERMINAL VERBATIM)
  add_dependencies(${stem}-baseline kpmpi::kpmpi kpmpi::kpreport ${targets})
endfunction()

# For the generated script alone, whose variables it reads.
function(kpmpi_run_test)
  if(NOT RECORD AND NOT EXISTS "${baseline}")
    message(FATAL_ERROR "There is no baseline at ${baseline}: build the target ${baseline_target}")
  elseif(RECORD AND EXISTS "${baseline}" AND NOT IS_DIRECTORY "${baseline}")
    message(FATAL_ERROR "A baseline is recorded into a folder, but ${baseline} is a file")
  endif()
  file(REMOVE_RECURSE "${folder}/runs" "${folder}/reports" "${folder}/junit.xml")
  file(MAKE_DIRECTORY "${folder}/reports")
  foreach(run RANGE 1 ${runs})
    set(ENV{KPMPI_OUTPUT} "${folder}/runs/${run}")
    kpmpi_launch()
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "The command failed: ${status}")
    endif()
    execute_process(COMMAND "${kpreport}" json "${folder}/runs/${run}"
                            -o "${folder}/reports/kpmpi-${run}.json" RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "The command left no profile: does it initialise Kokkos?")
    endif()
  endforeach()

  if(RECORD)
    file(GLOB old "${baseline}/kpmpi-[0-9]*.json")
    if(old)
      file(REMOVE ${old})
    endif()
    file(COPY "${folder}/reports/" DESTINATION "${baseline}")
    message(STATUS "Recorded ${runs} runs in ${baseline}")
    return()
  endif()
  set(compare "${kpreport}" compare "${baseline}" "${folder}/reports" ${options})
  execute_process(COMMAND ${compare} --format junit -o "${folder}/junit.xml" ERROR_QUIET)
  execute_process(COMMAND ${compare} RESULT_VARIABLE status)
  if(status EQUAL 1)
    message(FATAL_ERROR "Performance regressed. To accept that, build the target ${baseline_target}")
  elseif(NOT status EQUAL 0)
    message(FATAL_ERROR "The runs could not be compared")
  endif()
endfunction()

cmake_policy(POP)
