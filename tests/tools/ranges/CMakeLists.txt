nanscope_test(ranges LIBRARIES nanscope_interpreter nanscope_ranges)
nanscope_test_cubin(ranges_test SOURCE kernels.cu NAME ranges ARCHS 75 80 90 120)
