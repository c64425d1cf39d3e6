#include "cli/inspect/sweep.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include <fmt/format.h>

#include "cubin/elf.h"

namespace nanscope::cli {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{200};
constexpr const char* kEraseLine = "\r\x1b[K";

struct OpenCubin {
  OpenCubin(const cubin::PackedCubin& packed, bool with_lines)
      : image(cubin::unpack(packed)),
        cubin(image),
        lines(with_lines ? cubin::LineTable(cubin) : cubin::LineTable()),
        kernels(cubin.kernels()) {
    for (const cubin::FunctionId kernel : kernels) cubin.name(kernel);  // Damage shows now, and not in a worker.
  }

  std::vector<std::byte> image;
  cubin::Cubin cubin;
  cubin::LineTable lines;
  std::vector<cubin::FunctionId> kernels;
};

class Sweep {
 public:
  Sweep(const std::vector<FoundCubin>& cubins, const InspectOptions& options)
      : cubins_(cubins), options_(options), outcomes_(cubins.size()) {}

  void work() {
    while (const std::optional<Job> job = next_job()) {
      const OpenCubin& open = *job->open;
      *job->outcome = inspect_kernel(open.cubin, open.lines, job->kernel, options_);
      ++kernels_done_;
      if (!job->outcome->failure.empty()) ++kernels_failed_;
    }
  }

  std::string progress() const {
    return fmt::format("cubin {} of {}: {} kernels, {} failed", cubins_opened_.load(), cubins_.size(),
                       kernels_done_.load(), kernels_failed_.load());
  }

  std::vector<CubinOutcome> outcomes() && { return std::move(outcomes_); }

 private:
  struct Job {
    std::shared_ptr<const OpenCubin> open;
    cubin::FunctionId kernel = 0;
    KernelOutcome* outcome = nullptr;
  };

  // Unpacking under the lock holds the others up little: it is a hundred times faster than rewriting.
  std::optional<Job> next_job() {
    const std::lock_guard lock(mutex_);
    while (!open_ || next_kernel_ == open_->kernels.size()) {
      if (cubins_opened_ == cubins_.size()) return std::nullopt;
      open(cubins_opened_++);
    }
    const size_t number = next_kernel_++;
    return Job{open_, open_->kernels[number], &outcomes_[cubins_opened_ - 1].kernels[number]};
  }

  void open(size_t number) {
    open_.reset();
    next_kernel_ = 0;
    try {
      open_ = std::make_shared<const OpenCubin>(cubins_[number].packed, options_.sites || options_.audits());
      outcomes_[number].kernels.resize(open_->kernels.size());
      outcomes_[number].is_linked = open_->cubin.elf().header().e_type != ET_REL;
    } catch (const std::exception& error) {
      outcomes_[number].failure = error.what();
    }
  }

  const std::vector<FoundCubin>& cubins_;
  const InspectOptions& options_;
  std::vector<CubinOutcome> outcomes_;
  std::mutex mutex_;
  std::shared_ptr<const OpenCubin> open_;
  size_t next_kernel_ = 0;
  std::atomic<size_t> cubins_opened_ = 0;
  std::atomic<size_t> kernels_done_ = 0;
  std::atomic<size_t> kernels_failed_ = 0;
};

}  // namespace

std::vector<CubinOutcome> inspect_cubins(const std::vector<FoundCubin>& cubins, const InspectOptions& options) {
  Sweep sweep(cubins, options);
  std::vector<std::future<void>> workers(std::max(1U, std::thread::hardware_concurrency()));
  for (std::future<void>& worker : workers) worker = std::async(std::launch::async, &Sweep::work, &sweep);
  const bool on_terminal = isatty(STDERR_FILENO) != 0;
  for (std::future<void>& worker : workers) {
    while (worker.wait_for(kProgressInterval) == std::future_status::timeout) {
      if (on_terminal) fmt::print(stderr, "{}{}", kEraseLine, sweep.progress());
    }
    worker.get();
  }
  if (on_terminal) std::fputs(kEraseLine, stderr);
  return std::move(sweep).outcomes();
}

}  // namespace nanscope::cli
