nanscope_test(repeat LIBRARIES nanscope_interpreter nanscope_repeat)
nanscope_test_cubin(repeat_test SOURCE kernels.cu NAME repeat ARCHS 75 80 90 100 120)
