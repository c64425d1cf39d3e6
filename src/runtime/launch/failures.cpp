#include "runtime/launch/failures.h"

#include <fmt/format.h>

namespace nanscope::runtime {
namespace {

// Empty for an error that leaves the context usable.
std::string_view cause_of_death(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ASSERT:
      return "an assertion failed";
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
      return "it trapped or faulted";
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
      return "it used a bad address";
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
      return "its stack overflowed";
    case CUDA_ERROR_LAUNCH_TIMEOUT:
      return "it ran for too long";
    default:
      return "";
  }
}

}  // namespace

void Failures::note_result(CUcontext context, CUresult result) {
  const std::string_view cause = cause_of_death(result);
  if (cause.empty()) return;
  if (const std::scoped_lock lock(mutex_); !deaths_.emplace(context, result).second) return;
  collector_.collect();
  if (journal_ != nullptr) journal_->note_death();
  for (const std::shared_ptr<Context>& known : registry_.contexts()) {
    if (known->handle() == context && known->has_channel()) known->feed().has_holes = true;
  }
  collector_.report(records::Problem::Other,
                    fmt::format("a kernel died in launch {} or earlier: {} ({}), and nothing ran after it",
                                coverage_.totals().launches, cause, error_name(result)));
  collector_.settle();
}

void Failures::note_refusal(std::string_view what, std::string_view shape, CUresult result) {
  if (!cause_of_death(result).empty()) return;
  if (const std::scoped_lock lock(mutex_); !refusals_.emplace(what, result).second) return;
  const uint64_t launches = coverage_.totals().launches;
  collector_.report(
      records::Problem::Notice,
      fmt::format("the driver refused to launch {}{} {} ({}), so it wrote none of its results", what, shape,
                  launches == 0 ? "before any other" : fmt::format("after launch {}", launches), error_name(result)));
}

}  // namespace nanscope::runtime
