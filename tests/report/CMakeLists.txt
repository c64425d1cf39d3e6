nanscope_test(report LIBRARIES nanscope_report ${CMAKE_DL_LIBS})
target_compile_options(report_test PRIVATE -g1)  # One test symbolises its own frames.

add_subdirectory(page)
