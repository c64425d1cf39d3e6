// A wrong guess at where return addresses lie still gives the right stacks, but unwinds at every launch.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unwind.h>

#include "host_stack/probe/probe.h"

namespace {

thread_local int unwindings = 0;

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-*): it stands before the real one.
extern "C" [[gnu::visibility("default")]] _Unwind_Reason_Code _Unwind_Backtrace(_Unwind_Trace_Fn trace, void* state) {
  static const auto real = reinterpret_cast<decltype(&_Unwind_Backtrace)>(dlsym(RTLD_NEXT, "_Unwind_Backtrace"));
  ++unwindings;
  return real(trace, state);
}

TEST(NativeStack, AKnownStackIsNotUnwoundAgain) {
  unwindings = 0;
  for (int launch = 0; launch < 100; ++launch) probe_launch();
  EXPECT_EQ(unwindings, 1);
}
