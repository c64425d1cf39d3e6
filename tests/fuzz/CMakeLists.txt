# Every build compiles the targets. Only the preset `sanitize` can link and run them.
add_library(fuzz_targets OBJECT main.cpp machine_code.cpp saved_files.cpp)
target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_targets PUBLIC nanscope_tools)
target_compile_options(fuzz_targets PRIVATE -O0)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz)
  target_link_libraries(fuzz PRIVATE fuzz_targets)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
