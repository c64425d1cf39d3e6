#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

namespace nanscope {

// The program's signals must go to the program's threads.
template <class Work>
std::thread start_without_signals(Work work) {
  struct Blocked {
    sigset_t before{};
    Blocked() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  } const blocked;
  return std::thread(std::move(work));
}

}  // namespace nanscope
