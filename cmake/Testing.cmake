set(NANSCOPE_TEST_CUBINS ${PROJECT_BINARY_DIR}/cubins)
file(MAKE_DIRECTORY ${NANSCOPE_TEST_CUBINS})

# A Python that has pytest, once `scripts/setup.sh --test` has run.
set(NANSCOPE_TEST_PYTHON ${PROJECT_SOURCE_DIR}/.deps/test/bin/python)

# nanscope_test(NAME [LIBRARIES library...]) makes the current folder's *.cpp the GoogleTest program NAME_test.
function(nanscope_test name)
  cmake_parse_arguments(ARG "" "" "LIBRARIES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_test PRIVATE -O0)  # Tests compile three times faster this way.
  target_compile_definitions(${name}_test PRIVATE
    NANSCOPE_TEST_CUBINS="${NANSCOPE_TEST_CUBINS}" NANSCOPE_CUDA_ROOT="${NANSCOPE_CUDA_ROOT}"
    NANSCOPE_NVDISASM="${NVDISASM}" NANSCOPE_CUOBJDUMP="${CUOBJDUMP}")
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

# nanscope_test_cubin(TARGET SOURCE file.cu [NAME name] ARCHS 80 90... [FLAGS flag...]) compiles
# NANSCOPE_TEST_CUBINS/name.sm_ARCH.cubin before TARGET. The name defaults to the source's stem.
function(nanscope_test_cubin target)
  cmake_parse_arguments(ARG "" "SOURCE;NAME" "ARCHS;FLAGS" ${ARGN})
  cmake_path(ABSOLUTE_PATH ARG_SOURCE)
  if(NOT ARG_NAME)
    cmake_path(GET ARG_SOURCE STEM ARG_NAME)
  endif()
  foreach(arch ${ARG_ARCHS})
    set(cubin ${NANSCOPE_TEST_CUBINS}/${ARG_NAME}.sm_${arch}.cubin)
    add_custom_command(OUTPUT ${cubin} DEPENDS ${ARG_SOURCE} VERBATIM
      COMMAND ${NVCC} -std=c++17 -cubin -gencode arch=compute_${arch},code=sm_${arch} ${ARG_FLAGS} ${ARG_SOURCE} -o ${cubin})
    target_sources(${target} PRIVATE ${cubin})
  endforeach()
endfunction()
