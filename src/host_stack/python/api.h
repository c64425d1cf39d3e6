// The few of CPython's functions that we call, found in the running program. Most need the GIL.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "host_stack/python/frames.h"

namespace nanscope::host_stack {

struct PythonApi {
  // Null unless the process has a CPython that is running.
  static const PythonApi* get();

  // Calls a function of our package, with the GIL held. Gives its result if that is a string. An exception is dropped.
  std::optional<std::string> call(const char* module, const char* function) const;

  int (*is_initialized)();
  int (*holds_gil)();
  int (*take_gil)();
  void (*release_gil)(int);
  int (*add_pending_call)(int (*)(void*), void*);
  void (*incref)(PythonObject*);
  void (*decref)(PythonObject*);
  void (*clear_error)();
  PythonObject* (*attributes)(PythonObject*, void*);
  PythonObject* (*dict_item)(PythonObject*, const char*);
  int (*dict_next)(PythonObject*, ptrdiff_t*, PythonObject**, PythonObject**);
  const char* (*utf8)(PythonObject*);
  PythonObject* (*weak_reference)(PythonObject*, PythonObject*);
  PythonObject* (*import_module)(const char*);
  PythonObject* (*call_method)(PythonObject*, const char*, const char*, ...);
  int (*disable_gc)();  // From 3.10.
  int (*enable_gc)();
};

// Holds the GIL on a helper thread, and keeps a collection from running the program's finalisers there.
class HelpersTurn {
 public:
  explicit HelpersTurn(const PythonApi& python);
  // Not a destructor, which would also run when Python ends the thread.
  void end() const;

 private:
  const PythonApi& python_;
  int gil_;
  bool was_collecting_;
};

// Not a std::thread: when Python shuts down, it ends a thread that wants the GIL by unwinding it.
bool start_helper(void* (*work)(void*), void* argument);

}  // namespace nanscope::host_stack
