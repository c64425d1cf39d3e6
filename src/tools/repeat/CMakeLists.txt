nanscope_tool(repeat)
