nanscope_test(findings LIBRARIES nanscope_report)

add_subdirectory(ranks)
