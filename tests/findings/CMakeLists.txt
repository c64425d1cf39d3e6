nanscope_test(report LIBRARIES nanscope_report)
# One test symbolises its own frames.
set_source_files_properties(presentation_test.cpp PROPERTIES COMPILE_OPTIONS -g1)
