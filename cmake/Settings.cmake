set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # From CMake 3.28, which would also give up unity builds for it.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

# Every layer ends up inside the injected library, which exports only its entry points.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Each target is one translation unit, so that its headers are parsed, and its templates compiled, only once.
option(CMAKE_UNITY_BUILD "Compile each target as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
# clang-tidy looks for its settings above that file.
foreach(settings .clang-tidy src/.clang-tidy src/cli/.clang-tidy)
  configure_file(${PROJECT_SOURCE_DIR}/${settings} ${PROJECT_BINARY_DIR}/${settings} COPYONLY)
endforeach()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

add_library(nanscope_options INTERFACE)
target_include_directories(nanscope_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(nanscope_options INTERFACE -Wall -Wextra -Wno-missing-field-initializers)
# GCC 12 takes the move of a Boost small_vector for a read past its end.
target_compile_options(nanscope_options INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
# Later versions take the empty allocator of a Boost static_vector for an uninitialised value.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(nanscope_options INTERFACE -Wno-maybe-uninitialized)
endif()
target_compile_definitions(nanscope_options INTERFACE NANSCOPE_VERSION="${PROJECT_VERSION}")

# For a library that is loaded into the user's program. Its threads and exit handlers outlive any dlclose, hence nodelete.
# Clang leaves a sanitizer's runtime for the program to supply, so those builds have undefined symbols.
add_library(nanscope_guest_library INTERFACE)
target_link_options(nanscope_guest_library INTERFACE
  LINKER:--as-needed,-z,nodelete $<$<NOT:$<CONFIG:Sanitize>>:LINKER:--no-undefined>)
