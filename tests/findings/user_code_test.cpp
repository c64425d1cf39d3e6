#include "findings/source/user_code.h"

#include <gtest/gtest.h>

#include <string>

namespace nanscope::findings {
namespace {

TEST(Paths, InstalledAndGeneratedSourceIsNotTheUsers) {
  for (const char* path : {
           "",
           "/venv/lib/python3.12/site-packages/torch/nn/functional.py",
           "/opt/conda/lib/python3.12/runpy.py",
           "/usr/local/cuda-13.0/bin/../include/cuda_fp16.hpp",
           "/opt/cuda-12.4/include/crt/math_functions.hpp",
           "/opt/conda/targets/x86_64-linux/include/cuda_bf16.hpp",
           "/opt/conda/lib/gcc/x86_64-conda-linux-gnu/15.3.0/include/c++/cmath",
           "/wheels/nvidia/cu13/include/cuda_fp8.hpp",
           "/usr/include/c++/12/cmath",
           "<string>",
           "/src/<stdin>",
           "<eval_with_key>.1 from /src/model.py:12 in forward",
           "/tmp/torchinductor_me/ab/cab.py",
           "/scratch/cache/4k/c4kq2zbn7wxmsdlhe6yajt3fvuo5rgicp4kq2zbn7wxmsdlhe6ya.py",
           "/home/me/.triton/cache/launcher.py",
           "/tmp/tmpab12/0f3a.cubin.cu",
           "/src/default_program",
           "/tmp/tmpxft_00001_0-6_a.cudafe1.stub.c",
       }) {
    EXPECT_FALSE(is_users_source(path)) << path;
  }
}

TEST(Paths, SourceThatOnlyLooksAlikeIsTheUsers) {
  for (const char* path : {
           "train.py",
           "/src/torchinductor_repro.py",
           "/src/compare_the_attention_scores_in_half_and_full_floats.py",
           "/src/my_default_program",
           "/home/me/cuda-12.4/solver/include/step.cuh",
           "/home/nvidia/cuda-samples/solver/include/step.cuh",
           "/src/targets/solver/x86_64-linux/step.cu",
           "/src/usr/include/step.cuh",
           "/src//lib/step.cu",
       }) {
    EXPECT_TRUE(is_users_source(path)) << path;
  }
}

TEST(Paths, TheLengthOfAPathDoesNotMatter) {
  for (std::string name = "c"; name.size() < 80; name += 'a') {
    const std::string path = "/home/code/" + name + "/cases/train.py";
    EXPECT_TRUE(is_users_source(path)) << path;
  }
}

TEST(Paths, ARuntimeIsKnownByItsFileName) {
  for (const char* path : {"/venv/bin/python3.12", "/opt/libtorch/lib/libtorch_cuda.so", "/opt/lib/libcublasLt.so.13",
                           "/driver/libcuda.so.580.1"}) {
    EXPECT_FALSE(is_users_binary(path)) << path;
  }
  for (const char* path : {"/src/libtorch_demo/build/train", "/src/python3.12/build/extension.so",
                           "/src/libcustom_ops.so", "/src/libcuda_kernels.so"}) {
    EXPECT_TRUE(is_users_binary(path)) << path;
  }
}

}  // namespace
}  // namespace nanscope::findings
