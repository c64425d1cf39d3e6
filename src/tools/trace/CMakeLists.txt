nanscope_layer(trace USES probes report LIBRARIES ${LZMA_LIBRARY})
