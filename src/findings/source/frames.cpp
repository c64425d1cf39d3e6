#include "findings/source/frames.h"

#include <algorithm>
#include <utility>

namespace nanscope::findings {
namespace {

using arithmetic::Operation;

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

const std::vector<cubin::SourceFrame>& device_frames(const records::KernelRecord& kernel, uint32_t site) {
  // Never destroyed, since reports are made at exit too.
  static const auto& kNone = *new std::vector<cubin::SourceFrame>;
  const uint32_t stack = kernel.sites[site].stack;
  return stack < kernel.stacks.size() ? kernel.stacks[stack] : kNone;
}

const cubin::SourceFrame* device_line(const records::KernelRecord& kernel, uint32_t site) {
  return best_frame(device_frames(kernel, site));
}

const cubin::SourceFrame* best_frame(const std::vector<cubin::SourceFrame>& frames) {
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

const records::HostFrame* library_frame(const records::LaunchContext& context) {
  constexpr auto kFrameworks = std::to_array<std::string_view>(
      {"torch", "triton", "jax", "jaxlib", "cupy", "cupyx", "numba", "numba_cuda", "nanscope"});
  constexpr std::string_view kPackages = "-packages/";
  const auto& stack = !context.forward_stack.empty()   ? context.forward_stack
                      : !context.capture_stack.empty() ? context.capture_stack
                                                       : context.stack;
  for (const records::HostFrame& frame : stack) {
    if (frame.file.empty()) continue;
    if (is_users_source(frame.file)) break;
    const size_t start = frame.file.rfind(kPackages);
    if (start == std::string::npos) continue;
    const std::string_view inside = std::string_view(frame.file).substr(start + kPackages.size());
    if (std::ranges::count(kFrameworks, inside.substr(0, inside.find('/'))) == 0) return &frame;
  }
  return nullptr;
}

}  // namespace nanscope::findings
