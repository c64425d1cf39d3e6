nanscope_layer(tracking USES findings host_stack)
