add_executable(sample_run sample_run.cpp)
target_include_directories(sample_run PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(sample_run PRIVATE -O0)
target_link_libraries(sample_run PRIVATE nanscope_ranges)

set(pytest ${NANSCOPE_TEST_PYTHON} -B -m pytest --quiet -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
add_test(NAME page COMMAND ${pytest} -m browser)
add_test(NAME report_files COMMAND ${pytest} -m "not browser")
set_tests_properties(page PROPERTIES LABELS browser)
set_tests_properties(page report_files PROPERTIES ENVIRONMENT
  "NANSCOPE=$<TARGET_FILE:nanscope>;NANSCOPE_SAMPLE_RUN=$<TARGET_FILE:sample_run>")
