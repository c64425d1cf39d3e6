# No test runs it, since it needs libraries that you download. See docs/internals/testing.md.
add_executable(verify_sample EXCLUDE_FROM_ALL verify_sample.cpp)
target_link_libraries(verify_sample PRIVATE nanscope_probes)
