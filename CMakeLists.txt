cmake_minimum_required(VERSION 3.22)
project(nanscope VERSION 0.1.0 DESCRIPTION "The floating-point debugger for NVIDIA GPUs" LANGUAGES CXX)

option(NANSCOPE_TESTS "Build the tests" ON)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

# Each layer may use only those before it. scripts/check_sources.py holds them to that.
foreach(layer support settings sass cubin rewrite arithmetic records probes findings report host_stack tracking runtime tools inject selftest cli)
  add_subdirectory(src/${layer})
endforeach()

add_subdirectory(include/gpu_error)
add_subdirectory(python)
install(FILES LICENSE DESTINATION share/doc/nanscope)
include(cmake/Package.cmake)

# All that an install holds, without the tests.
add_custom_target(nanscope_product)
nanscope_depend_on_subfolders(nanscope_product ${PROJECT_SOURCE_DIR})

if(NANSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
