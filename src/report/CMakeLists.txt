nanscope_layer(report USES findings)
nanscope_optimise_less(nanscope_report)

file(GLOB page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
add_custom_command(OUTPUT page.cpp DEPENDS page/embed.cmake ${page_files} VERBATIM
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/page/embed.cmake)
target_sources(nanscope_report PRIVATE page.cpp)
