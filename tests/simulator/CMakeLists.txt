# One library under two names, so that LD_LIBRARY_PATH puts it in the place of each.
set(folder ${PROJECT_BINARY_DIR}/simulator)
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(simulator SHARED ${sources})
target_include_directories(simulator SYSTEM PRIVATE $<TARGET_PROPERTY:nanscope::sanitizer,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(simulator PRIVATE nanscope_interpreter Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(simulator PRIVATE -O0 -Wno-deprecated-declarations)
set_source_files_properties(modules.cpp PROPERTIES COMPILE_DEFINITIONS SIMULATOR_PTXAS="${NANSCOPE_CUDA_ROOT}/bin/ptxas")
target_link_options(simulator PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,-z,nodelete)
set_target_properties(simulator PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${folder})
file(MAKE_DIRECTORY ${folder})
file(CREATE_LINK libcuda.so.1 ${folder}/libsanitizer-public.so SYMBOLIC)
set_source_files_properties(unsupported.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # Its weak symbols repeat the others'.
