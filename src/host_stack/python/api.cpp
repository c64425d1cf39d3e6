#include "host_stack/python/api.h"

#include <pthread.h>

#include <csignal>

#include "host_stack/foreign_symbols.h"

namespace nanscope::host_stack {
namespace {

const PythonApi* bind_python() {
  static PythonApi api{};
  bind_symbol(api.disable_gc, "PyGC_Disable");
  bind_symbol(api.enable_gc, "PyGC_Enable");
  const bool is_whole =
      bind_symbol(api.is_initialized, "Py_IsInitialized") && bind_symbol(api.holds_gil, "PyGILState_Check") &&
      bind_symbol(api.take_gil, "PyGILState_Ensure") && bind_symbol(api.release_gil, "PyGILState_Release") &&
      bind_symbol(api.add_pending_call, "Py_AddPendingCall") && bind_symbol(api.incref, "Py_IncRef") &&
      bind_symbol(api.decref, "Py_DecRef") && bind_symbol(api.clear_error, "PyErr_Clear") &&
      bind_symbol(api.attributes, "PyObject_GenericGetDict") && bind_symbol(api.dict_item, "PyDict_GetItemString") &&
      bind_symbol(api.dict_next, "PyDict_Next") && bind_symbol(api.utf8, "PyUnicode_AsUTF8") &&
      bind_symbol(api.weak_reference, "PyWeakref_NewRef") && bind_symbol(api.import_module, "PyImport_ImportModule") &&
      bind_symbol(api.call_method, "PyObject_CallMethod");
  return is_whole ? &api : nullptr;
}

}  // namespace

const PythonApi* PythonApi::get() {
  if (Python::get() == nullptr) return nullptr;
  static const PythonApi* const api = bind_python();
  return api != nullptr && api->is_initialized() != 0 ? api : nullptr;
}

std::optional<std::string> PythonApi::call(const char* module, const char* function) const {
  PythonObject* const imported = import_module(module);
  PythonObject* const result = imported != nullptr ? call_method(imported, function, nullptr) : nullptr;
  const char* const text = result != nullptr ? utf8(result) : nullptr;
  std::optional<std::string> answer = text != nullptr ? std::optional<std::string>(text) : std::nullopt;
  clear_error();
  decref(result);
  decref(imported);
  return answer;
}

HelpersTurn::HelpersTurn(const PythonApi& python)
    : python_(python),
      gil_(python.take_gil()),
      was_collecting_(python.disable_gc != nullptr && python.disable_gc() != 0) {}

void HelpersTurn::end() const {
  python_.clear_error();
  if (was_collecting_) python_.enable_gc();
  python_.release_gil(gil_);
}

bool start_helper(void* (*work)(void*), void* argument) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t helper{};
  const bool started = pthread_create(&helper, nullptr, work, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (started) pthread_detach(helper);
  return started;
}

}  // namespace nanscope::host_stack
