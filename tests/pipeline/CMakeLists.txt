add_library(nanscope_rig STATIC rig/rig.cpp rig/rig.h)
target_link_libraries(nanscope_rig PUBLIC nanscope_interpreter nanscope_probes nanscope_report)
target_compile_options(nanscope_rig PRIVATE -O0)
target_compile_definitions(nanscope_rig PRIVATE NANSCOPE_TEST_CUBINS="${NANSCOPE_TEST_CUBINS}")

nanscope_test(pipeline LIBRARIES nanscope_rig)
set_source_files_properties(stories_test.cpp PROPERTIES
  COMPILE_DEFINITIONS NANSCOPE_STORIES="${CMAKE_CURRENT_SOURCE_DIR}/kernels/stories.cu")

set(programs ${PROJECT_SOURCE_DIR}/tests/gpu/programs)
nanscope_test_cubin(pipeline_test SOURCE kernels/blackwell.cu NAME pipeline_blackwell ARCHS 100a 103a FLAGS -lineinfo)
nanscope_test_cubin(pipeline_test SOURCE kernels/floods.cu NAME pipeline_floods ARCHS 90 FLAGS -lineinfo)
nanscope_test_cubin(pipeline_test SOURCE kernels/masks.cu NAME pipeline_masks ARCHS 90 FLAGS -lineinfo)
nanscope_test_cubin(pipeline_test SOURCE kernels/masks.cu NAME pipeline_masks_debug ARCHS 90 FLAGS -G)
nanscope_test_cubin(pipeline_test SOURCE kernels/math.cu NAME pipeline_math ARCHS 90 FLAGS -lineinfo)
nanscope_test_cubin(pipeline_test SOURCE kernels/math.cu NAME pipeline_math_debug ARCHS 90 FLAGS -G)
nanscope_test_cubin(pipeline_test SOURCE kernels/math.cu NAME pipeline_math_fast ARCHS 90 FLAGS -lineinfo --use_fast_math)
nanscope_test_cubin(pipeline_test SOURCE kernels/screens.cu NAME pipeline_screens ARCHS 90 FLAGS -lineinfo)
nanscope_test_cubin(pipeline_test SOURCE kernels/stories.cu NAME pipeline_stories ARCHS 90 FLAGS -lineinfo)
nanscope_test_cubin(pipeline_test SOURCE ${programs}/planted.cu NAME pipeline_planted ARCHS 90 FLAGS -lineinfo)
nanscope_test_cubin(pipeline_test SOURCE ${programs}/planted.cu NAME pipeline_planted_debug ARCHS 90 FLAGS -G)
nanscope_test_cubin(pipeline_test SOURCE ${programs}/planted.cu NAME pipeline_planted_ftz ARCHS 90 FLAGS -lineinfo -ftz=true)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(random_source ${NANSCOPE_TEST_CUBINS}/pipeline_random.cu)
add_custom_command(OUTPUT ${random_source} DEPENDS ${programs}/random_kernels.py VERBATIM
  COMMAND Python3::Interpreter ${programs}/random_kernels.py 0 32 ${random_source})
nanscope_test_cubin(pipeline_test SOURCE ${random_source} ARCHS 90 FLAGS -lineinfo -w)
