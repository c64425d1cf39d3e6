add_executable(sample_run sample_run.cpp)
target_include_directories(sample_run PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(sample_run PRIVATE -O0)
target_link_libraries(sample_run PRIVATE nanscope_ranges)

add_test(NAME page COMMAND ${NANSCOPE_TEST_PYTHON} -B -m pytest --quiet -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(page PROPERTIES ENVIRONMENT
  "NANSCOPE=$<TARGET_FILE:nanscope>;NANSCOPE_SAMPLE_RUN=$<TARGET_FILE:sample_run>")
