nanscope_layer(host_stack USES records LIBRARIES nanscope::nvtx Threads::Threads ${CMAKE_DL_LIBS})
