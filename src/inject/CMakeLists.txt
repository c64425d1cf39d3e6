# The library that the driver loads.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(nanscope_inject MODULE ${sources})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(nanscope_inject PRIVATE
  nanscope_tools nanscope_tool_runtimes nanscope_runtime nanscope_static_runtime nanscope_guest_library)
target_link_options(nanscope_inject PRIVATE LINKER:--version-script=${exports})
set_target_properties(nanscope_inject PROPERTIES
  LINK_DEPENDS ${exports}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/nanscope)
install(TARGETS nanscope_inject LIBRARY DESTINATION lib/nanscope)
