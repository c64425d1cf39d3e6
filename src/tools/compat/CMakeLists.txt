nanscope_tool(compat IN_PROGRAM USES ranges_runtime)

add_subdirectory(preload)
