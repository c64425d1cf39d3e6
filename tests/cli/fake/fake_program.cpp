// Does what each argument says, in order, as a CUDA program with the runtime attached would.

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <span>
#include <vector>

#include "records/recording.h"

namespace {

// Prints how many SIGUSR1s come within half a second of the first.
void count_signals() {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  sigprocmask(SIG_BLOCK, &wanted, nullptr);
  std::fputs("ready\n", stderr);
  sigwaitinfo(&wanted, nullptr);
  int count = 1;
  for (const timespec timeout{.tv_nsec = 500'000'000}; sigtimedwait(&wanted, nullptr, &timeout) > 0;) ++count;
  std::printf("%d\n", count);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace nanscope;
  using namespace nanscope::test;
  Recording run(settings_from_environment());
  KernelSketch kernel("_Z4meanPf", 0);
  const uint32_t divide = kernel.birth(Operation::Divide, 2, 18);
  const uint32_t store = kernel.store(19, {divide});
  run.write(kernel.record);

  KernelSketch bare("_Z4barePf", 100);  // It has no source lines.
  const uint32_t multiply = bare.birth(Operation::Multiply, 2, 0);
  const uint32_t bare_store = bare.store(0, {multiply});
  run.write(bare.record);

  uint64_t launches = 0;
  std::vector<records::UncheckedKernel> unchecked;
  const auto write_coverage = [&] {
    run.write(records::CoverageRecord{
        .launches = launches + unchecked.size(), .launches_checked = launches, .unchecked = unchecked});
  };
  for (const std::string_view word : std::span(argv + 1, argc - 1)) {
    if (word == "launch") ++launches;
    if (word == "nan") run.see(launches, divide, ExceptionClass::Nan, {0, 0});
    if (word == "store") run.see(launches, store, ExceptionClass::Nan);
    if (word == "overflow") {
      run.see(launches, multiply, ExceptionClass::Infinity, {3e38F, 2});
      run.see(launches, bare_store, ExceptionClass::Infinity);
    }
    if (word == "refuse") unchecked.push_back({"_Z4gemmIfLi4EEvPT_i", "unknown sm_90 form of F2F", 1});
    if (word == "skip") unchecked.push_back({"_Z4reluPf", "left out by --sample", 1});
    if (word == "lose") run.write(records::ProblemRecord{records::Problem::LostEvents, "events were lost"});
    if (word == "crash") raise(SIGKILL);
    if (word == "count-signals") count_signals();
    if (word == "hang") sleep(60);
    write_coverage();
  }
  write_coverage();
  run.write(records::ExitRecord{});
}
