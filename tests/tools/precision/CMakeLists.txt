nanscope_test(precision LIBRARIES nanscope_interpreter nanscope_precision)
nanscope_test_cubin(precision_test SOURCE kernels.cu NAME precision ARCHS 75 80 90 100 120)
