// Reads the calling thread's Python frames without the GIL, and without linking to Python.
//
// While a thread is inside a C call its own frames cannot change, and they keep their code and locals alive. So they
// can be read in place, given each version's layout. Nothing here writes to a Python object or counts a reference.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "records/records.h"

namespace nanscope::host_stack {

struct PythonObject;  // CPython's PyObject.
struct PythonFrame;
struct PythonLayout;

std::string_view class_name(const PythonObject* object);

struct PythonStackSummary {
  uint64_t key = 0;  // Equal for equal stacks.
  // The torch.nn.Module of each module call in progress, innermost first.
  boost::container::small_vector<PythonObject*, 16> modules;
};

class Python {
 public:
  // Null unless the process has a CPython whose layout is known.
  static const Python* get();
  // For a program that loads Python after its first launch.
  static void look_again();

  // Null if this thread is not running Python code.
  const PythonFrame* current_frame() const;
  // From now on, the frames that --dump puts between the program and its operators are passed over.
  static void hide_dump_frames();
  bool is_in_hidden_frames() const;

  static constexpr size_t kMostFrames = 256;
  PythonStackSummary summarise(const PythonFrame* innermost, size_t most = kMostFrames) const;
  std::vector<records::HostFrame> describe(const PythonFrame* innermost, size_t most = kMostFrames) const;

 private:
  Python() = default;
  const PythonFrame* innermost_frame() const;
  template <class Visitor>
  void walk(const PythonFrame* innermost, size_t most, Visitor visit) const;
  uint64_t identity(const PythonObject* code) const;
  bool is_module_call(const PythonObject* code) const;
  std::string_view ascii(const PythonObject* text) const;
  std::string utf8(const PythonObject* text) const;

  const PythonLayout* layout_ = nullptr;
  const void* code_type_ = nullptr;
  int (*is_initialized_)() = nullptr;
  const void* (*this_thread_state_)() = nullptr;
  int (*line_of_)(const PythonObject* code, int byte_offset) = nullptr;
  uint32_t (*read_char_)(const PythonObject* text, ptrdiff_t index) = nullptr;
};

}  // namespace nanscope::host_stack
