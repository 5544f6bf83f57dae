# find_package(leaktrail) gives:
#
#   leaktrail::header     a target for leaktrail.h
#   leaktrail::leaktrail  the command
#   leaktrail_wrap_tests([BASELINE file] [OUTPUT directory] [EXCLUDE regex] [OPTIONS option...])
#                         runs the tests of this directory, and of those below it, under `leaktrail run --wrapper`
if(CMAKE_VERSION VERSION_LESS 3.22)
  set(leaktrail_FOUND FALSE)
  set(leaktrail_NOT_FOUND_MESSAGE "leaktrail's module needs CMake 3.22 or later")
  return()
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.22...3.31)

# /lib may be a link to /usr/lib.
get_filename_component(_leaktrail_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_leaktrail_prefix "${_leaktrail_prefix}/../../.." ABSOLUTE)
if(NOT EXISTS "${_leaktrail_prefix}/bin/leaktrail")
  set(leaktrail_FOUND FALSE)
  set(leaktrail_NOT_FOUND_MESSAGE
      "${_leaktrail_prefix}/bin/leaktrail is missing. Use the module where make or make install puts it.")
elseif(NOT TARGET leaktrail::leaktrail)
  add_executable(leaktrail::leaktrail IMPORTED)
  set_target_properties(leaktrail::leaktrail PROPERTIES IMPORTED_LOCATION "${_leaktrail_prefix}/bin/leaktrail")
  add_library(leaktrail::header INTERFACE IMPORTED)
  set_target_properties(leaktrail::header PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_leaktrail_prefix}/include" INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
endif()
unset(_leaktrail_prefix)

function(leaktrail_wrap_tests)
  cmake_parse_arguments(PARSE_ARGV 0 given "" "BASELINE;OUTPUT;EXCLUDE" "OPTIONS")
  if(DEFINED given_UNPARSED_ARGUMENTS OR DEFINED given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "leaktrail_wrap_tests takes [BASELINE file] [OUTPUT directory] [EXCLUDE regex] "
                        "[OPTIONS option...], and was given: ${ARGV}")
  endif()

  set(output "${CMAKE_BINARY_DIR}/leaktrail-dumps")
  if(given_OUTPUT)
    get_filename_component(output "${given_OUTPUT}" ABSOLUTE BASE_DIR "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  if(given_BASELINE)
    get_filename_component(baseline "${given_BASELINE}" ABSOLUTE)
    list(APPEND given_OPTIONS "--baseline=${baseline}")
  endif()
  get_target_property(command leaktrail::leaktrail IMPORTED_LOCATION)
  set(wrapper "")
  foreach(word IN ITEMS "${command}" run --wrapper "--output=${output}" LISTS given_OPTIONS)
    string(REPLACE "'" "'\\''" word "${word}")
    string(APPEND wrapper "'${word}' ")
  endforeach()
  set(launcher "${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/leaktrail-launch.sh")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/launch.sh.in" "${launcher}" @ONLY)
  set_directory_properties(PROPERTIES leaktrail_launcher "${launcher}" leaktrail_exclude "${given_EXCLUDE}")

  get_property(scheduled GLOBAL PROPERTY leaktrail_scheduled)
  if(NOT scheduled)
    set_property(GLOBAL PROPERTY leaktrail_scheduled TRUE)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _leaktrail_prepare . "" "")
  endif()
endfunction()

# Discovered tests do not exist yet, so tests are wrapped when CTest reads them. Every directory says first how its
# own are wrapped, if at all: CTest may start in any of them, and reads them all in one scope.
function(_leaktrail_prepare directory launcher exclude)
  get_directory_property(own DIRECTORY "${directory}" leaktrail_launcher)
  if(own)
    set(launcher "${own}")
    get_directory_property(exclude DIRECTORY "${directory}" leaktrail_exclude)
  endif()
  get_directory_property(binary DIRECTORY "${directory}" BINARY_DIR)
  get_directory_property(includes DIRECTORY "${directory}" TEST_INCLUDE_FILES)
  set(script "${binary}/CMakeFiles/leaktrail-ctest.cmake")
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ctest.cmake.in" "${script}" @ONLY)
  list(PREPEND includes "${script}")
  set_property(DIRECTORY "${directory}" PROPERTY TEST_INCLUDE_FILES "${includes}")

  get_directory_property(children DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _leaktrail_prepare("${child}" "${launcher}" "${exclude}")
  endforeach()
endfunction()

cmake_policy(POP)
