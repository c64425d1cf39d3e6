nanscope_test(ranks LIBRARIES nanscope_report)

add_test(NAME shared_files
  COMMAND ${NANSCOPE_TEST_PYTHON} -B -m pytest --quiet -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(shared_files PROPERTIES ENVIRONMENT "NANSCOPE=$<TARGET_FILE:nanscope>")
