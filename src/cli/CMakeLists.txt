# main.cpp is the command's alone, so that tests can link the rest.
nanscope_layer(cli SKIP main.cpp USES tools LIBRARIES ${CMAKE_DL_LIBS})

add_executable(nanscope main.cpp)
target_link_libraries(nanscope PRIVATE nanscope_cli CLI11::CLI11 nanscope_static_runtime)
set_target_properties(nanscope PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
nanscope_optimise_less(nanscope nanscope_cli)
add_dependencies(nanscope nanscope_inject nanscope-selftest)
install(TARGETS nanscope RUNTIME DESTINATION bin)
