add_library(idle_driver MODULE idle_driver.cpp)
target_include_directories(idle_driver SYSTEM PRIVATE ${NANSCOPE_CUDA_INCLUDE})
set_target_properties(idle_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 CXX_VISIBILITY_PRESET default)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME doctor COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/doctor_test.py)
set_tests_properties(doctor PROPERTIES ENVIRONMENT
  "NANSCOPE=${PROJECT_BINARY_DIR}/bin/nanscope;NANSCOPE_FAKE_PROGRAM=$<TARGET_FILE:fake_program>;LD_LIBRARY_PATH=$<TARGET_FILE_DIR:idle_driver>")
