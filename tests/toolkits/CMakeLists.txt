# toolkit_test(NAME TEST [LABEL]) runs one test of test_toolkits.py, which fetches its wheels into .deps.
function(toolkit_test name test)
  add_test(NAME ${name} COMMAND ${NANSCOPE_TEST_PYTHON} -B -m pytest --quiet -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/test_toolkits.py::${test})
  set_tests_properties(${name} PROPERTIES LABELS "${ARGN}" ENVIRONMENT
    "NANSCOPE_BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER};NANSCOPE_TEST_TOOLKITS=${PROJECT_SOURCE_DIR}/.deps/toolkits")
endfunction()

toolkit_test(toolkit_12.8 "test_math[12.8]")
foreach(version 11.8 12.1 13.2 13.5)
  toolkit_test(toolkit_${version} "test_math[${version}]" full)
endforeach()
toolkit_test(toolkit_targets test_other_targets full)
toolkit_test(toolkit_concat test_concat full)
