# nanscope_tool adds each tool to these two.
nanscope_layer(tools USES findings)
add_library(nanscope_tool_runtimes INTERFACE)

file(GLOB tools CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(tool ${tools})
  cmake_path(GET tool PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
