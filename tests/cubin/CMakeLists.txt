nanscope_test(cubin LIBRARIES nanscope_cli)

nanscope_test_cubin(cubin_test SOURCE kernels.cu NAME state ARCHS 75 90 120)
nanscope_test_cubin(cubin_test SOURCE kernels.cu NAME state_debug ARCHS 80 FLAGS -G -Xptxas -w)
nanscope_test_cubin(cubin_test SOURCE kernels.cu NAME state_object ARCHS 90 FLAGS -rdc=true -lineinfo -DLAUNCHES)
nanscope_test_cubin(cubin_test SOURCE relocated.cu ARCHS 80 90 120 FLAGS -rdc=true)
nanscope_test_cubin(cubin_test SOURCE inlined.cu NAME inlined ARCHS 90 FLAGS -lineinfo)
nanscope_test_cubin(cubin_test SOURCE inlined.cu NAME inlined_debug ARCHS 80 FLAGS -G)
nanscope_test_cubin(cubin_test SOURCE inlined.cu NAME inlined_object ARCHS 90 FLAGS -rdc=true -lineinfo)

set(folder ${NANSCOPE_TEST_CUBINS})
set(objects ${folder}/state_object.sm_90.cubin ${folder}/inlined_object.sm_90.cubin)
add_custom_command(OUTPUT ${folder}/state_linked.sm_90.cubin DEPENDS ${objects} VERBATIM
  COMMAND ${NVCC} -dlink -cubin -arch=sm_90 -Xnvlink --suppress-stack-size-warning ${objects} -lcudadevrt -o ${folder}/state_linked.sm_90.cubin)
target_sources(cubin_test PRIVATE ${folder}/state_linked.sm_90.cubin)

foreach(mode none speed size)
  add_custom_command(OUTPUT ${folder}/state.${mode}.fatbin VERBATIM
    DEPENDS ${folder}/state.sm_75.cubin ${folder}/state.sm_90.cubin
    COMMAND ${NANSCOPE_CUDA_ROOT}/bin/fatbinary --create=${folder}/state.${mode}.fatbin
      --compress-all --compress-mode=${mode}
      --image3=kind=elf,sm=75,file=${folder}/state.sm_75.cubin --image3=kind=elf,sm=90,file=${folder}/state.sm_90.cubin)
  target_sources(cubin_test PRIVATE ${folder}/state.${mode}.fatbin)
endforeach()

add_test(NAME cubin_libraries COMMAND cubin_test --gtest_also_run_disabled_tests --gtest_filter=*.DISABLED_*)
set_tests_properties(cubin_libraries PROPERTIES LABELS full TIMEOUT 3600 SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
