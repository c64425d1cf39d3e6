nanscope_test(trace LIBRARIES nanscope_trace nanscope_interpreter nanscope_runtime)

set(kernels ${PROJECT_SOURCE_DIR}/tests/gpu/trace/kernels.cuh)
nanscope_test_cubin(trace_test SOURCE ${kernels} NAME trace ARCHS 90 FLAGS -x cu -lineinfo)
nanscope_test_cubin(trace_test SOURCE ${kernels} NAME trace_debug ARCHS 90 FLAGS -x cu -G)
nanscope_test_cubin(trace_test SOURCE bulk.cu NAME trace_bulk ARCHS 90a)
add_dependencies(trace_test sass_test)  # For its cubins, which hold every kind of address on every target.

# The C++ in docs/internals/probes.md, as one header. It is made now, so that the linter finds it before any build.
set(page ${PROJECT_SOURCE_DIR}/docs/internals/probes.md)
set(header ${CMAKE_CURRENT_BINARY_DIR}/probes_page.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
execute_process(COMMAND_ERROR_IS_FATAL ANY
  COMMAND sed -n -e "/^```cpp/,/^```/{" -e "/^```/!w ${header}" -e "}" ${page})
target_include_directories(trace_test PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
