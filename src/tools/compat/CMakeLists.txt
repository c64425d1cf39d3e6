nanscope_layer(compat USES runtime)

add_subdirectory(entry)
add_subdirectory(preload)
