# Optimised, unlike the tests: the sweep goes through hundreds of millions of instructions.
file(GLOB judge_sources CONFIGURE_DEPENDS judge/*.cpp)
add_library(sass_judge STATIC ${judge_sources})
target_include_directories(sass_judge PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(sass_judge PUBLIC nanscope_cubin)

nanscope_test(sass LIBRARIES sass_judge)

set(targets 75 80 86 89 90a 100a 120a)
nanscope_test_cubin(sass_test SOURCE kernels/features.cu ARCHS ${targets} FLAGS -Xptxas -w)
nanscope_test_cubin(sass_test SOURCE kernels/features.cu NAME features_debug ARCHS 90 FLAGS -G -rdc=true -Xptxas -w)
nanscope_test_cubin(sass_test SOURCE kernels/features.cu NAME features_uniform ARCHS 80 90a 120a
  FLAGS -DUNIFORM -Xptxas -w)
nanscope_test_cubin(sass_test SOURCE kernels/blank.cu ARCHS ${targets} 103a)

add_test(NAME sass_sweep COMMAND sass_test --gtest_also_run_disabled_tests --gtest_filter=*.DISABLED_*)
set_tests_properties(sass_sweep PROPERTIES LABELS full TIMEOUT 3600)
