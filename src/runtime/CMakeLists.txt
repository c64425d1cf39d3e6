nanscope_layer(runtime USES probes host_stack LIBRARIES nanscope::sanitizer)
