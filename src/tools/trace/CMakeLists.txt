nanscope_tool(trace LIBRARIES ${LZMA_LIBRARY})
