nanscope_test(poison LIBRARIES nanscope_interpreter nanscope_poison nanscope_tracking)
nanscope_test_cubin(poison_test SOURCE kernels.cu NAME poison ARCHS 75 80 90 100 120)
