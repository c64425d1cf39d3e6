#include "findings/source/user_code.h"

#include <algorithm>
#include <array>
#include <utility>

#include "support/names.h"

namespace nanscope::findings {
namespace {

// A pattern matches consecutive names anywhere in a path, or from the root if it starts with a slash.
constexpr auto kInstalled = std::to_array<std::string_view>({
    "site-packages/*",   "dist-packages/*",      "lib/python3.*",    "lib64/python3.*",  "lib/nanscope/*",
    "targets/*-linux/*", "cuda/include/*",       "cuda/bin/*",       "/usr/local/cuda*", "cuda-1?.*/include/*",
    "cuda-1?.*/bin/*",   "nvidia/cu*/include/*", "nvidia/cu*/bin/*",
    "include/c++/*",  // Of a compiler from conda or a gcc-toolset.
    "/usr/include/*",    "/usr/lib/*",           "/usr/lib64/*",     "/lib/*",           "/lib64/*",
});

constexpr auto kGenerated = std::to_array<std::string_view>({
    "<*",
    "torchinductor_*/*",
    ".triton/*",
    ".cupy/*",
    "*.cubin.cu",  // CuPy's.
    "default_program",
    "tmpxft_*",
    "*.cudafe1.*",
});

// These match the file's name alone.
constexpr auto kRuntimes = std::to_array<std::string_view>({
    "python",       "python3",    "python3.*", "libpython*",           "libcuda.so*",  "libcudart.so*",
    "libcublas*",   "libcudnn*",  "libcufft*", "libcurand*",           "libcusolver*", "libcusparse*",
    "libcutensor*", "libnv*.so*", "libnccl*",  "libsanitizer-public*", "libnanscope*", "libtorch*",
    "libc10*",      "libffi*",    "libc.so*",  "libstdc++*",
});

// Compares name by name, so that no wildcard reaches across a slash.
bool starts_with_names(std::string_view pattern, std::string_view path) {
  while (true) {
    const size_t pattern_slash = pattern.find('/');
    const size_t path_slash = path.find('/');
    if (!matches(pattern.substr(0, pattern_slash), path.substr(0, path_slash))) return false;
    if (pattern_slash == std::string_view::npos) return true;
    if (path_slash == std::string_view::npos) return false;
    pattern.remove_prefix(pattern_slash + 1);
    path.remove_prefix(path_slash + 1);
  }
}

bool has_names(std::string_view pattern, std::string_view path) {
  while (!starts_with_names(pattern, path)) {
    const size_t slash = path.find('/');
    if (pattern.starts_with('/') || slash == std::string_view::npos) return false;
    path.remove_prefix(slash + 1);
  }
  return true;
}

bool has_any(const auto& patterns, std::string_view path) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return has_names(pattern, path); });
}

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Inductor names a module "c" and a hash in base 32, in a cache folder of any name.
bool is_inductor_module(std::string_view name) {
  constexpr size_t kStemLength = 52;
  return name.starts_with('c') && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == kStemLength &&
         name.substr(kStemLength) == ".py";
}

}  // namespace

bool is_users_source(std::string_view path) {
  return !path.empty() && !has_any(kInstalled, path) && !has_any(kGenerated, path) &&
         !is_inductor_module(file_name(path));
}

bool is_users_binary(std::string_view path) { return is_users_source(path) && !has_any(kRuntimes, file_name(path)); }

}  // namespace nanscope::findings
