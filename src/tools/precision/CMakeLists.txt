nanscope_tool(precision)
