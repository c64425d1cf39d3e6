# NVIDIA's parts come from a CUDA 13 toolkit where it has them, and otherwise from NVIDIA's wheels, fetched into .deps.
#
# Defines NVCC, NVDISASM, CUOBJDUMP, NANSCOPE_CUDA_ROOT, NANSCOPE_CUDA_INCLUDE and the targets nanscope::sanitizer and
# nanscope::nvtx.

set(wheel_folder ${PROJECT_SOURCE_DIR}/.deps/nvidia-wheels)
set(NANSCOPE_WHEELS ${wheel_folder}/nvidia/cu13)

function(nanscope_fetch_wheels)
  list(JOIN ARGN " " names)
  message(STATUS "Fetching NVIDIA's wheels into ${wheel_folder}: ${names}")
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  # pip will not add to a folder that another wheel made, and all of these share one.
  set(download ${PROJECT_BINARY_DIR}/wheels)
  file(REMOVE_RECURSE ${download})
  execute_process(RESULT_VARIABLE status COMMAND ${CMAKE_COMMAND} -E env PIP_ROOT_USER_ACTION=ignore
    ${Python3_EXECUTABLE} -m pip install --quiet --disable-pip-version-check --no-deps --target ${download} ${ARGN})
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "pip could not fetch ${names}. Install pip (scripts/setup.sh does), or use a full CUDA 13 "
      "toolkit and -DNANSCOPE_CUDA_12_DRIVERS=OFF.")
  endif()
  file(COPY ${download}/ DESTINATION ${wheel_folder})
  file(REMOVE_RECURSE ${download})
endfunction()

function(nanscope_nvcc_is_recent result nvcc)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE version)
  set(${result} FALSE PARENT_SCOPE)
  if(version MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 13)
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

function(nanscope_find_toolkit)
  if(NOT NVCC)
    find_program(nvcc_on_path nvcc NO_CACHE)
    foreach(candidate $ENV{CUDA_HOME}/bin/nvcc ${nvcc_on_path} /usr/local/cuda/bin/nvcc ${NANSCOPE_WHEELS}/bin/nvcc)
      if(NOT NVCC AND EXISTS ${candidate})
        nanscope_nvcc_is_recent(recent ${candidate})
        if(recent)
          set(NVCC ${candidate} CACHE FILEPATH "The CUDA compiler" FORCE)
        endif()
      endif()
    endforeach()
  endif()
  if(NOT NVCC)
    nanscope_fetch_wheels(nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88
      nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85)
    file(CREATE_LINK lib ${NANSCOPE_WHEELS}/lib64 SYMBOLIC)  # Where nvcc looks.
    set(NVCC ${NANSCOPE_WHEELS}/bin/nvcc CACHE FILEPATH "The CUDA compiler" FORCE)
  endif()

  file(REAL_PATH ${NVCC} nvcc_path)
  cmake_path(GET nvcc_path PARENT_PATH cuda_bin)
  cmake_path(GET cuda_bin PARENT_PATH root)
  set(NANSCOPE_CUDA_ROOT ${root} PARENT_SCOPE)
endfunction()

# pip has put the build requirements of pyproject.toml on Python's path. The product needs headers, and no nvcc.
if(SKBUILD)
  execute_process(OUTPUT_VARIABLE NANSCOPE_CUDA_ROOT ERROR_QUIET OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND ${Python_EXECUTABLE} -c "import nvidia.cu13 as wheels; print(wheels.__path__[0])")
endif()
if(NANSCOPE_TESTS OR NOT SKBUILD OR NOT EXISTS "${NANSCOPE_CUDA_ROOT}/include/cuda.h")
  nanscope_find_toolkit()
endif()
find_path(NANSCOPE_CUDA_INCLUDE cuda.h HINTS ${NANSCOPE_CUDA_ROOT}/include REQUIRED)

# Sets VARIABLE to the file NAME in the toolkit or in .deps, fetching WHEEL if neither has it.
function(nanscope_find_nvidia_file variable name wheel)
  set(search NAMES ${name} PATHS ${NANSCOPE_CUDA_ROOT} ${NANSCOPE_WHEELS}
    PATH_SUFFIXES bin lib include compute-sanitizer compute-sanitizer/include NO_DEFAULT_PATH)
  find_file(${variable} ${search})
  if(NOT ${variable})
    nanscope_fetch_wheels(${wheel})
    find_file(${variable} ${search} REQUIRED)
  endif()
endfunction()

nanscope_find_nvidia_file(NANSCOPE_SANITIZER_HEADER sanitizer.h nvidia-cuda-sanitizer-api==13.2.87)
nanscope_find_nvidia_file(NANSCOPE_NVTX_HEADER nvtx3/nvToolsExt.h nvidia-nvtx==13.0.85)
if(NANSCOPE_TESTS)  # These two judge our decoder and our cubins. The product never runs them.
  nanscope_find_nvidia_file(NVDISASM nvdisasm nvidia-cuda-nvdisasm==13.2.86)
  nanscope_find_nvidia_file(CUOBJDUMP cuobjdump nvidia-cuda-cuobjdump==13.2.86)
  nanscope_find_nvidia_file(NANSCOPE_PROFILER_HEADER cuda_profiler_api.h nvidia-cuda-profiler-api==13.0.85)  # For a test program.
endif()

# The build tree and a CMake install have their own Sanitizer libraries: see src/settings/sanitizer_library.cpp. A wheel
# uses NVIDIA's wheels instead.
function(nanscope_copy_sanitizer library folder)
  configure_file(${library} ${PROJECT_BINARY_DIR}/lib/nanscope/${folder}/libsanitizer-public.so COPYONLY)
  install(FILES ${PROJECT_BINARY_DIR}/lib/nanscope/${folder}/libsanitizer-public.so DESTINATION lib/nanscope/${folder})
endfunction()

option(NANSCOPE_CUDA_12_DRIVERS "Also run on drivers before 580, with a library that is fetched from PyPI" ON)
if(NOT SKBUILD)
  nanscope_find_nvidia_file(NANSCOPE_SANITIZER_LIBRARY libsanitizer-public.so nvidia-cuda-sanitizer-api==13.2.87)
  nanscope_copy_sanitizer(${NANSCOPE_SANITIZER_LIBRARY} cu13)
  if(NANSCOPE_CUDA_12_DRIVERS)
    if(NOT NANSCOPE_SANITIZER_12_LIBRARY)
      set(NANSCOPE_SANITIZER_12_LIBRARY ${wheel_folder}/nvidia/cuda_sanitizer_api/lib/libsanitizer-public.so)
    endif()
    if(NOT EXISTS ${NANSCOPE_SANITIZER_12_LIBRARY})
      nanscope_fetch_wheels(nvidia-cuda-sanitizer-api-cu12==12.9.79)
    endif()
    nanscope_copy_sanitizer(${NANSCOPE_SANITIZER_12_LIBRARY} cu12)
  endif()
endif()

cmake_path(GET NANSCOPE_SANITIZER_HEADER PARENT_PATH sanitizer_include)
cmake_path(GET NANSCOPE_NVTX_HEADER PARENT_PATH nvtx_folder)
cmake_path(GET nvtx_folder PARENT_PATH nvtx_include)
add_library(nanscope::sanitizer INTERFACE IMPORTED)
set_target_properties(nanscope::sanitizer PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${sanitizer_include};${NANSCOPE_CUDA_INCLUDE}")
add_library(nanscope::nvtx INTERFACE IMPORTED)
set_target_properties(nanscope::nvtx PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${nvtx_include})
