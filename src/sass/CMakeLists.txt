nanscope_layer(sass SKIP tables/ USES support)

# The tables are read once, and optimising them would only slow the build.
add_library(nanscope_sass_tables OBJECT)
file(GLOB tables CONFIGURE_DEPENDS tables/*.cpp)
target_sources(nanscope_sass_tables PRIVATE ${tables})
target_link_libraries(nanscope_sass_tables PRIVATE nanscope_support)
target_compile_options(nanscope_sass_tables PRIVATE -Og)
target_sources(nanscope_sass PRIVATE $<TARGET_OBJECTS:nanscope_sass_tables>)
