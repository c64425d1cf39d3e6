nanscope_test(compat LIBRARIES nanscope_compat_runtime nanscope_interpreter)

nanscope_test_cubin(compat_test SOURCE kernels.cu NAME compat ARCHS 75 80 90 120)
nanscope_test_cubin(compat_test SOURCE kernels.cu NAME compat_debug ARCHS 90 FLAGS -G)
