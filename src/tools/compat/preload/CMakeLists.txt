# These are loaded into every process of a job, so they need only the C library.
foreach(tool detector analyzer nixnan)
  set(target nanscope_preload_${tool})
  add_library(${target} MODULE preload.cpp injected.h)
  target_link_libraries(${target} PRIVATE nanscope_options nanscope_guest_library ${CMAKE_DL_LIBS})
  target_include_directories(${target} SYSTEM PRIVATE ${NANSCOPE_CUDA_INCLUDE})
  target_compile_definitions(${target} PRIVATE NANSCOPE_TOOL="${tool}")
  target_compile_options(${target} PRIVATE -fno-exceptions)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${tool} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/nanscope)
  install(TARGETS ${target} LIBRARY DESTINATION lib/nanscope)
endforeach()
target_sources(nanscope_preload_nixnan PRIVATE histogram_query.cpp)
