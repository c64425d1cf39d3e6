find_package(GTest REQUIRED)
include(${PROJECT_SOURCE_DIR}/cmake/Testing.cmake)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt tools/*/CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
