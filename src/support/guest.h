// We run in the program's threads, whose state is not ours. People who hunt NaNs often turn floating-point traps on.
#pragma once

#include <pthread.h>

#include <cfenv>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace nanscope {

// Meanwhile nothing traps and rounding is to nearest. Then the thread has its own modes and flags again.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::fegetenv(&programs_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&programs_); }

 private:
  std::fenv_t programs_{};
};

// For each way into the runtime. It also holds back pthread_cancel, whose unwinding would abort in a callback.
//
// On x86-64 it covers float and double only, since saving the x87's state would slow every launch. Code that uses long
// double, as building a twin does, needs a DefaultFloatingPoint too.
class GuestScope {
 public:
  GuestScope() {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
#if defined(__x86_64__)
    if ((programs_ & ~unsigned{_MM_EXCEPT_MASK}) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
#endif
  }
  GuestScope(const GuestScope&) = delete;
  GuestScope& operator=(const GuestScope&) = delete;
  ~GuestScope() {
#if defined(__x86_64__)
    if (_mm_getcsr() != programs_) _mm_setcsr(programs_);
#endif
    pthread_setcancelstate(cancel_state_, &cancel_state_);
  }

 private:
  int cancel_state_ = PTHREAD_CANCEL_ENABLE;
#if defined(__x86_64__)
  const unsigned programs_ = _mm_getcsr();
#else
  const DefaultFloatingPoint floating_point_;
#endif
};

}  // namespace nanscope
