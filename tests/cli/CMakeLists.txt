# Stands in for a CUDA program with the runtime attached: it writes the records that its arguments ask for.
add_executable(fake_program fake/fake_program.cpp)
target_include_directories(fake_program PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(fake_program PRIVATE -O0)
target_link_libraries(fake_program PRIVATE nanscope_records)

nanscope_test(cli LIBRARIES nanscope_cli nlohmann_json::nlohmann_json)
add_dependencies(cli_test nanscope fake_program)
target_compile_definitions(cli_test PRIVATE
  NANSCOPE_COMMAND="$<TARGET_FILE:nanscope>" NANSCOPE_FAKE_PROGRAM="$<TARGET_FILE:fake_program>")

add_test(NAME verify_libraries
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/verify_libraries.py $<TARGET_FILE:nanscope> ${NANSCOPE_CUDA_ROOT}/lib64)
set_tests_properties(verify_libraries PROPERTIES LABELS full TIMEOUT 7200)

add_test(NAME help COMMAND ${NANSCOPE_TEST_PYTHON} -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/help_test.py)
set_tests_properties(help PROPERTIES ENVIRONMENT NANSCOPE=$<TARGET_FILE:nanscope>)

add_test(NAME outputs COMMAND ${NANSCOPE_TEST_PYTHON} -m pytest --quiet ${CMAKE_CURRENT_SOURCE_DIR}/outputs_test.py)
set_tests_properties(outputs PROPERTIES
  ENVIRONMENT "NANSCOPE=$<TARGET_FILE:nanscope>;NANSCOPE_FAKE_PROGRAM=$<TARGET_FILE:fake_program>")

add_subdirectory(doctor)
