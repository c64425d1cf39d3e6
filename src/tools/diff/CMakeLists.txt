nanscope_tool(diff)
nanscope_optimise_less(nanscope_diff)
