list(APPEND CMAKE_SYSTEM_PREFIX_PATH $ENV{CONDA_PREFIX})

find_package(fmt QUIET)
find_path(Boost_INCLUDE_DIR boost/version.hpp)  # conda-forge's headers come with no CMake package.
find_package(CLI11 QUIET)
find_package(nlohmann_json QUIET)
find_package(Threads REQUIRED)
target_link_libraries(nanscope_options INTERFACE Threads::Threads)  # A library of its own before glibc 2.34.

# Static where possible, so that an install runs on a machine that lacks them.
find_library(ZSTD_LIBRARY NAMES libzstd.a zstd)
find_library(LZ4_LIBRARY NAMES liblz4.a lz4)
find_library(LZMA_LIBRARY NAMES liblzma.a lzma)

# pip cannot supply these, and shows little of a failed build: so one message names all that are missing.
macro(nanscope_require found name conda debian fedora)
  if(NOT ${found})
    list(APPEND missing ${name})
    string(APPEND conda_packages " ${conda}")
    string(APPEND apt_packages " ${debian}")
    string(APPEND dnf_packages " ${fedora}")
  endif()
endmacro()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 11)
  set(compiler_is_recent TRUE)
endif()
nanscope_require(compiler_is_recent "a newer GCC (name it in CXX)" gxx g++-12 gcc-toolset-13)
nanscope_require(fmt_FOUND {fmt} fmt libfmt-dev fmt-devel)
nanscope_require(Boost_INCLUDE_DIR Boost libboost-headers libboost-dev boost-devel)
nanscope_require(CLI11_FOUND CLI11 cli11 libcli11-dev cli11-devel)
nanscope_require(nlohmann_json_FOUND nlohmann/json nlohmann_json nlohmann-json3-dev json-devel)
nanscope_require(ZSTD_LIBRARY zstd "zstd zstd-static" libzstd-dev libzstd-devel)
nanscope_require(LZ4_LIBRARY LZ4 "lz4-c lz4-c-static" liblz4-dev lz4-devel)
nanscope_require(LZMA_LIBRARY liblzma "liblzma-devel liblzma-static" liblzma-dev xz-devel)
if(missing)
  list(JOIN missing ", " names)
  message(FATAL_ERROR "Building nanscope needs ${names}. Use a built wheel, which needs nothing, or run one of these:\n"
    "  Without root:   conda install -c conda-forge${conda_packages}\n"
    "  Debian, Ubuntu: sudo apt-get install${apt_packages}\n"
    "  Fedora, RHEL:   sudo dnf install${dnf_packages}\n")
endif()

add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE ${Boost_INCLUDE_DIR})

add_library(nanscope_static_runtime INTERFACE)
target_link_options(nanscope_static_runtime INTERFACE -static-libstdc++ -static-libgcc)

include(${CMAKE_CURRENT_LIST_DIR}/Nvidia.cmake)
