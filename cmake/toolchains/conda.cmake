# conda-forge's compiler and libraries, which `PRESET=conda scripts/setup.sh` installs. They build for glibc 2.28.
get_filename_component(conda ${CMAKE_CURRENT_LIST_DIR}/../../.deps/conda ABSOLUTE)
set(CMAKE_CXX_COMPILER ${conda}/bin/g++)
list(APPEND CMAKE_PREFIX_PATH ${conda})

# The compiler gives everything this RPATH. Naming it makes CMake take it out again when it installs.
set(CMAKE_BUILD_RPATH ${conda}/lib)
set(CMAKE_INSTALL_REMOVE_ENVIRONMENT_RPATH ON)
