nanscope_layer(runtime USES probes tracking LIBRARIES nanscope::sanitizer ${CMAKE_DL_LIBS})
