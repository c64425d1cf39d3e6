# `scripts/setup.sh --test` installs the Pythons that the machine lacks. The tests of one that is still missing fail.
set(installed ${PROJECT_SOURCE_DIR}/.deps/python)

function(python_test name python)
  add_test(NAME ${name} COMMAND ${python} -B -X faulthandler -m unittest ${ARGN} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT
    "CUDA_INJECTION64_PATH=$<TARGET_FILE:host_stack_probe>;PYTHONPATH=${PROJECT_BINARY_DIR}/lib/nanscope/python")
endfunction()

python_test(python_torch ${installed}/torch/bin/python test_torch.py)
python_test(python_torch_dump ${installed}/torch/bin/python torch_dump_test.py)

# Frames are laid out differently in each CPython, so the other tests run on every one.
file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(REMOVE_ITEM tests test_torch.py)
file(GLOB folders $ENV{HOME}/.pyenv/versions/*/bin ${installed}/*/bin)
foreach(version 3.9 3.10 3.11 3.12 3.13 3.14 3.15)
  find_program(NANSCOPE_PYTHON_${version} python${version} HINTS ${folders})
  python_test(python${version} ${NANSCOPE_PYTHON_${version}} ${tests})
endforeach()
