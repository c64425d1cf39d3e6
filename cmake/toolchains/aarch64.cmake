# Cross-builds for Arm and glibc 2.28, with what `PRESET=aarch64 scripts/setup.sh` installs.
get_filename_component(deps ${CMAKE_CURRENT_LIST_DIR}/../../.deps ABSOLUTE)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER ${deps}/aarch64/tools/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${deps}/aarch64/tools/bin/aarch64-conda-linux-gnu-g++)

# The libraries that are only headers come from the native build's packages, and the rest from Debian's for Arm.
set(debian ${deps}/aarch64/debian/usr)
list(APPEND CMAKE_PREFIX_PATH ${deps}/conda)
set(ZSTD_LIBRARY ${debian}/lib/aarch64-linux-gnu/libzstd.a CACHE FILEPATH "")
set(LZ4_LIBRARY ${debian}/lib/aarch64-linux-gnu/liblz4.a CACHE FILEPATH "")
set(LZMA_LIBRARY ${debian}/lib/aarch64-linux-gnu/liblzma.a CACHE FILEPATH "")
set(NANSCOPE_GOOGLETEST_SOURCE ${debian}/src/googletest)
# With -I, these hide the other versions among the native packages.
set(CMAKE_CXX_FLAGS_INIT "-Wno-psabi -I${debian}/include")

set(nvidia ${deps}/aarch64/sanitizer/nvidia)
set(NANSCOPE_SANITIZER_LIBRARY ${nvidia}/cu13/lib/libsanitizer-public.so CACHE FILEPATH "")
set(NANSCOPE_SANITIZER_12_LIBRARY ${nvidia}/cuda_sanitizer_api/lib/libsanitizer-public.so)

# The compiler gives everything this RPATH. Naming it makes CMake take it out again when it installs.
set(CMAKE_BUILD_RPATH ${deps}/aarch64/tools/lib)
set(CMAKE_INSTALL_REMOVE_ENVIRONMENT_RPATH ON)
