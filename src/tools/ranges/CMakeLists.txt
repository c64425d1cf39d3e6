nanscope_tool(ranges)
