# nanscope_library(TARGET FOLDER [SKIP regex] [USES layer...] [LIBRARIES library...]) makes a static library of the
# sources under FOLDER. A subfolder with a CMakeLists.txt of its own is another target's.
function(nanscope_library target folder)
  cmake_parse_arguments(ARG "" "SKIP" "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*.cpp ${folder}/*.h)
  file(GLOB other_targets CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*/CMakeLists.txt)
  list(TRANSFORM other_targets REPLACE "CMakeLists.txt" "")
  foreach(skipped ${other_targets} ${ARG_SKIP})
    list(FILTER sources EXCLUDE REGEX "^${skipped}")
  endforeach()
  list(TRANSFORM sources PREPEND ${folder}/)
  list(TRANSFORM ARG_USES PREPEND nanscope_)
  add_library(${target} STATIC ${sources})
  target_link_libraries(${target} PUBLIC nanscope_options ${ARG_USES} ${ARG_LIBRARIES})
endfunction()

# nanscope_layer(NAME ...) makes the current folder the library nanscope_NAME.
function(nanscope_layer name)
  nanscope_library(nanscope_${name} ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
endfunction()

# nanscope_tool(NAME [IN_PROGRAM] ...) makes the current folder a tool. The command links nanscope_NAME, which needs no
# CUDA. The injected library also links nanscope_NAME_runtime, from the subfolder `runtime`; with IN_PROGRAM, that is
# the whole tool.
function(nanscope_tool name)
  cmake_parse_arguments(ARG "IN_PROGRAM" "" "" ${ARGN})
  set(folder ${CMAKE_CURRENT_SOURCE_DIR})
  if(ARG_IN_PROGRAM)
    nanscope_library(nanscope_${name}_runtime ${folder} ${ARG_UNPARSED_ARGUMENTS})
  else()
    nanscope_layer(${name} SKIP runtime/ ${ARG_UNPARSED_ARGUMENTS})
    target_link_libraries(nanscope_${name} PUBLIC nanscope_probes nanscope_report)
    target_link_libraries(nanscope_tools PUBLIC nanscope_${name})
    if(NOT IS_DIRECTORY ${folder}/runtime)
      return()
    endif()
    nanscope_library(nanscope_${name}_runtime ${folder}/runtime USES ${name})
  endif()
  target_link_libraries(nanscope_${name}_runtime PUBLIC nanscope_runtime)
  target_link_libraries(nanscope_tool_runtimes INTERFACE nanscope_${name}_runtime)
endfunction()

# For code that mostly formats text or parses options, where -O2 would only slow the build.
function(nanscope_optimise_less)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endforeach()
endfunction()

# Makes TARGET depend on everything defined so far in FOLDER's subfolders.
function(nanscope_depend_on_subfolders target folder)
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder ${subfolders})
    get_directory_property(targets DIRECTORY ${subfolder} BUILDSYSTEM_TARGETS)
    if(targets)
      add_dependencies(${target} ${targets})
    endif()
    nanscope_depend_on_subfolders(${target} ${subfolder})
  endforeach()
endfunction()
