nanscope_tool(poison)
