# cmake -DPAGE=x.html -DOUTPUT=x.html.inc -P embed.cmake
# Puts the page's style sheets and scripts in place of their links, and writes its bytes as the
# contents of a C array.
cmake_minimum_required(VERSION 3.18)

get_filename_component(folder "${PAGE}" DIRECTORY)
file(READ "${PAGE}" page)

function(inline pattern element)
  string(REGEX MATCHALL "${pattern}" links "${page}")
  foreach(link IN LISTS links)
    string(REGEX REPLACE "${pattern}" "\\1" name "${link}")
    file(READ "${folder}/${name}" text)
    if(text MATCHES "</${element}|<!--")
      message(FATAL_ERROR "${name} holds ${CMAKE_MATCH_0}, which would break its <${element}>")
    endif()
    string(REPLACE "${link}" "<${element}>\n${text}</${element}>" page "${page}")
  endforeach()
  set(page "${page}" PARENT_SCOPE)
endfunction()

inline("<link rel=\"stylesheet\" href=\"([^\"]+)\">" style)
inline("<script src=\"([^\"]+)\"></script>" script)

string(HEX "${page}" bytes)
string(REGEX REPLACE "(................................)" "\\1\n" bytes "${bytes}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${bytes}")
file(WRITE "${OUTPUT}" "${bytes}0\n")
