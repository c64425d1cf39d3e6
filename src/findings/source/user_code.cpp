#include "findings/source/user_code.h"

#include <algorithm>
#include <array>
#include <utility>

#include "support/names.h"

namespace nanscope::findings {
namespace {

using arithmetic::Operation;

// A pattern matches consecutive names anywhere in a path, or from the root if it starts with a slash.
constexpr auto kInstalled = std::to_array<std::string_view>({
    "site-packages/*",
    "dist-packages/*",
    "lib/python3.*",
    "lib64/python3.*",
    "lib/nanscope/*",
    "targets/*-linux/*",
    "cuda/include/*",
    "cuda/bin/*",
    "/usr/local/cuda*",
    "cuda-1?.*/include/*",
    "cuda-1?.*/bin/*",
    "nvidia/cu*/include/*",
    "nvidia/cu*/bin/*",
    "/usr/include/*",
    "/usr/lib/*",
    "/usr/lib64/*",
    "/lib/*",
    "/lib64/*",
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

// What frameworks call the source operations that an instruction may come from, the likeliest first.
std::string_view framework_names(Operation operation) {
  switch (operation) {
    case Operation::Add:
      return " add sub subtract sum mean reduce softmax _softmax ";
    case Operation::Multiply:
      return " mul multiply square integer_pow pow div divide ";
    case Operation::MultiplyAdd:
      return " mul multiply add sub subtract addcmul sum ";
    case Operation::Convert:
      return " convert to _to_copy convert_element_type ";
    case Operation::MatrixMultiply:
      return " mm bmm addmm matmul dot dot_general convolution ";
    case Operation::Divide:
    case Operation::Reciprocal:
      return " div divide truediv reciprocal mean sigmoid ";
    case Operation::Sqrt:
    case Operation::Rsqrt:
      return " sqrt rsqrt norm std ";
    case Operation::Exp:
    case Operation::Exp2:
    case Operation::Expm1:
      return " exp exp2 expm1 exponential sigmoid pow power ";
    case Operation::Log:
    case Operation::Log2:
    case Operation::Log10:
    case Operation::Log1p:
      return " log log2 log10 log1p pow power ";
    case Operation::Pow:
    case Operation::FastPow:
      return " pow power ";
    case Operation::Asin:
    case Operation::Acos:
      return " asin acos ";
    case Operation::Sinh:
    case Operation::Cosh:
    case Operation::Acosh:
    case Operation::Atanh:
      return " sinh cosh acosh atanh ";
    default:
      return "";
  }
}

}  // namespace

std::vector<const records::HostFrame*> fused_frames(const records::LaunchContext& context, Operation operation) {
  std::vector<const records::HostFrame*> best;
  size_t best_rank = std::string_view::npos;
  for (const records::FusedOperation& source : context.fused) {
    const size_t rank = framework_names(operation).find(std::string(" ").append(source.name).append(" "));
    const records::HostFrame* frame = users_frame(source.stack);
    if (frame == nullptr || rank > best_rank) continue;
    if (std::exchange(best_rank, rank) > rank) best.clear();
    const auto is_same_line = [&](const auto* other) {
      return other->line == frame->line && other->file == frame->file;
    };
    if (std::ranges::none_of(best, is_same_line)) best.push_back(frame);
  }
  return best;
}

bool is_users_source(std::string_view path) {
  return !path.empty() && !has_any(kInstalled, path) && !has_any(kGenerated, path) &&
         !is_inductor_module(file_name(path));
}

bool is_users_binary(std::string_view path) { return is_users_source(path) && !has_any(kRuntimes, file_name(path)); }

const std::vector<cubin::SourceFrame>& device_frames(const records::KernelRecord& kernel, uint32_t site) {
  // Never destroyed, since reports are made at exit too.
  static const auto& kNone = *new std::vector<cubin::SourceFrame>;
  const uint32_t stack = kernel.sites[site].stack;
  return stack < kernel.stacks.size() ? kernel.stacks[stack] : kNone;
}

const cubin::SourceFrame* device_line(const records::KernelRecord& kernel, uint32_t site) {
  const auto& frames = device_frames(kernel, site);
  const auto users = std::ranges::find_if(frames, is_users_source, &cubin::SourceFrame::file);
  if (users != frames.end()) return &*users;
  return frames.empty() ? nullptr : &frames.front();
}

const records::HostFrame* users_frame(const std::vector<records::HostFrame>& stack) {
  const auto users = std::ranges::find_if(stack, is_users_source, &records::HostFrame::file);
  return users == stack.end() ? nullptr : &*users;
}

const records::HostFrame* users_frame(const records::LaunchContext& context, Operation operation) {
  if (const auto fused = fused_frames(context, operation); !fused.empty()) return fused.front();
  for (const auto* stack : {&context.forward_stack, &context.capture_stack, &context.stack}) {
    if (const auto* frame = users_frame(*stack)) return frame;
  }
  return nullptr;
}

}  // namespace nanscope::findings
