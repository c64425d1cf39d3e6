if(NANSCOPE_GOOGLETEST_SOURCE)  # For a cross build.
  set(INSTALL_GTEST OFF CACHE INTERNAL "")
  add_subdirectory(${NANSCOPE_GOOGLETEST_SOURCE} googletest EXCLUDE_FROM_ALL)
  foreach(target gtest gtest_main gmock)
    target_compile_options(${target} PRIVATE -O0 INTERFACE -Wno-sign-compare)
    set_target_properties(${target} PROPERTIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES "")  # So that they come first.
  endforeach()
else()
  find_package(GTest REQUIRED)
endif()
include(${PROJECT_SOURCE_DIR}/cmake/Testing.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt tools/*/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
