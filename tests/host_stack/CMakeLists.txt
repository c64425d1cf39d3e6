add_library(host_stack_probe SHARED probe/probe.cpp)
target_include_directories(host_stack_probe PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(host_stack_probe PRIVATE nanscope_host_stack ${CMAKE_DL_LIBS})

nanscope_test(host_stack LIBRARIES host_stack_probe nanscope_host_stack ${CMAKE_DL_LIBS})
