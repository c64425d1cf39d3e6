set(pytest ${NANSCOPE_TEST_PYTHON} -B -m pytest --quiet -p no:cacheprovider -o pythonpath=${PROJECT_SOURCE_DIR}/tests/gpu)
add_test(NAME packages COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_packages.py
  ${CMAKE_CURRENT_SOURCE_DIR}/test_drivers.py)
# Each of these compiles the product.
add_test(NAME source_installs COMMAND ${pytest} ${CMAKE_CURRENT_SOURCE_DIR}/test_source_installs.py)
set_tests_properties(source_installs PROPERTIES LABELS full TIMEOUT 3600)
set_tests_properties(packages source_installs PROPERTIES
  ENVIRONMENT "NANSCOPE_BUILD=${PROJECT_BINARY_DIR};NVCC=${NVCC};CXX=${CMAKE_CXX_COMPILER}")
