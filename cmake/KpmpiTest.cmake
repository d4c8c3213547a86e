# kpmpi_add_test(NAME name COMMAND word... {BASE_COMMAND word... | BASELINE path}
#                [RUNS count] [MAX_TIME seconds] [STRICT] [RULES file] [THRESHOLD percent]
#                [MIN_SHARE percent] [WORKING_DIRECTORY folder] [ENVIRONMENT NAME=value...])
#
# Adds a CTest test in which `kpreport bench` judges COMMAND, with at most RUNS runs a side. The base
# is BASE_COMMAND (RUNS is then 15 by default), or the folder of JSON reports BASELINE, which the
# target <name>-baseline records from RUNS runs (3). A word that names an executable target stands
# for its file. BASELINE and RULES are relative to the current source folder. This file is also the
# script that the test and the target run.

cmake_policy(PUSH)
cmake_policy(VERSION 3.18)

# Sets `out` to the words in the list `name` as CMake code, and adds their targets to `targets`.
# Bracket arguments carry blanks, quotes and semicolons into the script unchanged.
function(kpmpi_words_as_code out name)
  set(code "")
  foreach(word IN LISTS ${name})
    if(TARGET "${word}")
      get_target_property(type "${word}" TYPE)
      if(type STREQUAL "EXECUTABLE")
        list(APPEND targets "${word}")
        set(word "$<TARGET_FILE:${word}>")
      endif()
    endif()
    string(APPEND code " [==[${word}]==]")
  endforeach()
  set(${out} "${code}" PARENT_SCOPE)
  set(targets "${targets}" PARENT_SCOPE)
endfunction()

function(kpmpi_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "STRICT"
    "NAME;BASELINE;RUNS;MAX_TIME;RULES;THRESHOLD;MIN_SHARE;WORKING_DIRECTORY"
    "COMMAND;BASE_COMMAND;ENVIRONMENT")
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND
     OR (DEFINED arg_BASELINE AND DEFINED arg_BASE_COMMAND)
     OR NOT (DEFINED arg_BASELINE OR DEFINED arg_BASE_COMMAND))
    message(FATAL_ERROR "kpmpi_add_test needs NAME, COMMAND, and either BASE_COMMAND or BASELINE")
  elseif(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "kpmpi_add_test does not understand: "
                        "${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  elseif(NOT DEFINED arg_RUNS AND DEFINED arg_BASELINE)
    set(arg_RUNS 3)
  elseif(NOT DEFINED arg_RUNS)
    set(arg_RUNS 15)
  elseif(NOT arg_RUNS MATCHES "^[1-9][0-9]*$")
    message(FATAL_ERROR "kpmpi_add_test: RUNS must be 1 or more, not '${arg_RUNS}'")
  endif()

  set(baseline "")
  if(DEFINED arg_BASELINE)
    get_filename_component(baseline "${arg_BASELINE}" ABSOLUTE)
  endif()
  get_filename_component(directory "${arg_WORKING_DIRECTORY}" ABSOLUTE
                         BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  if(DEFINED arg_RULES)
    get_filename_component(arg_RULES "${arg_RULES}" ABSOLUTE)
  endif()
  set(options "--max-runs=${arg_RUNS}")
  if(arg_STRICT)
    list(APPEND options --strict)
  endif()
  foreach(name IN ITEMS RULES THRESHOLD MIN_SHARE MAX_TIME)
    if(DEFINED arg_${name})
      string(TOLOWER "${name}" option)
      string(REPLACE "_" "-" option "${option}")
      list(APPEND options "--${option}=${arg_${name}}")
    endif()
  endforeach()

  set(targets "")
  kpmpi_words_as_code(environment arg_ENVIRONMENT)
  kpmpi_words_as_code(new_words arg_COMMAND)
  kpmpi_words_as_code(base_words arg_BASE_COMMAND)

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
set(directory [==[${directory}]==])
kpmpi_set_environment(${environment})
kpmpi_shell_command(new_command ${new_words})
kpmpi_shell_command(base_command ${base_words})
if(RECORD)
  kpmpi_record_baseline()
else()
  kpmpi_run_test()
endif()
")
  add_test(NAME "${arg_NAME}" COMMAND "${CMAKE_COMMAND}" -P "${script}")
  # Tests that run beside it would slow it down.
  set_tests_properties("${arg_NAME}" PROPERTIES RUN_SERIAL TRUE LABELS performance)
  if(DEFINED arg_BASELINE)
    add_custom_target(${stem}-baseline COMMAND "${CMAKE_COMMAND}" -DRECORD=ON -P "${script}"
                      USES_TERMINAL VERBATIM)
    add_dependencies(${stem}-baseline kpmpi::kpmpi kpmpi::kpreport ${targets})
  endif()
endfunction()

# The functions below are for the generated script alone, whose variables they read.

function(kpmpi_set_environment)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "")
  foreach(setting IN LISTS arg_UNPARSED_ARGUMENTS)
    if(NOT setting MATCHES "^([^=]+)=(.*)$")
      message(FATAL_ERROR "ENVIRONMENT takes NAME=value, not '${setting}'")
    endif()
    set("ENV{${CMAKE_MATCH_1}}" "${CMAKE_MATCH_2}")
  endforeach()
endfunction()

# Sets `out` to the other arguments, each quoted for the shell.
function(kpmpi_shell_command out)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "")
  set(command "")
  foreach(word IN LISTS arg_UNPARSED_ARGUMENTS)
    string(REPLACE "'" "'\\''" word "${word}")
    string(APPEND command "'${word}' ")
  endforeach()
  set(${out} "${command}" PARENT_SCOPE)
endfunction()

function(kpmpi_record_baseline)
  if(EXISTS "${baseline}" AND NOT IS_DIRECTORY "${baseline}")
    message(FATAL_ERROR "A baseline is recorded into a folder, but ${baseline} is a file")
  endif()
  file(REMOVE_RECURSE "${folder}/runs" "${folder}/reports")
  file(MAKE_DIRECTORY "${folder}/reports")
  foreach(run RANGE 1 ${runs})
    set(ENV{KPMPI_OUTPUT} "${folder}/runs/${run}")
    execute_process(COMMAND "${kpreport}" run -- /bin/sh -c "${new_command}"
                    WORKING_DIRECTORY "${directory}" RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "The command failed: ${status}")
    endif()
    execute_process(COMMAND "${kpreport}" json "${folder}/runs/${run}"
                            -o "${folder}/reports/kpmpi-${run}.json" RESULT_VARIABLE status)
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "The command left no profile: does it initialise Kokkos?")
    endif()
  endforeach()
  file(GLOB old "${baseline}/kpmpi-[0-9]*.json")
  if(old)
    file(REMOVE ${old})
  endif()
  file(COPY "${folder}/reports/" DESTINATION "${baseline}")
  message(STATUS "Recorded ${runs} runs in ${baseline}")
endfunction()

function(kpmpi_run_test)
  set(base "--base=${base_command}")
  set(advice "")
  if(NOT baseline STREQUAL "")
    if(NOT EXISTS "${baseline}")
      message(FATAL_ERROR "There is no baseline at ${baseline}: build the target ${baseline_target}")
    endif()
    set(base "--baseline=${baseline}")
    set(advice " To accept that, build the target ${baseline_target}.")
  endif()
  file(REMOVE_RECURSE "${folder}/runs" "${folder}/junit.xml")
  execute_process(COMMAND "${kpreport}" bench "${base}" "--new=${new_command}"
                          "--keep=${folder}/runs" ${options}
                  WORKING_DIRECTORY "${directory}" RESULT_VARIABLE status)
  if(EXISTS "${folder}/runs/junit.xml")
    file(COPY "${folder}/runs/junit.xml" DESTINATION "${folder}")
  endif()
  if(status EQUAL 1)
    message(FATAL_ERROR "Performance regressed.${advice}")
  elseif(status EQUAL 3)
    message(FATAL_ERROR "The verdict is unsettled, and the test is STRICT")
  elseif(NOT status EQUAL 0)
    message(FATAL_ERROR "The runs could not be compared")
  endif()
endfunction()

cmake_policy(POP)
