#include "host_stack/python/frames.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "host_stack/fingerprint.h"
#include "host_stack/foreign_symbols.h"

namespace nanscope::host_stack {

// Byte offsets in a 64-bit CPython with the GIL, from offsetof on each version's headers.
struct PythonLayout {
  std::string_view version;
  // PyThreadState: `frame`, `cframe` or `current_frame`; then `current_frame` in a _PyCFrame.
  size_t thread_frame;
  std::optional<size_t> cframe_frame;
  // PyFrameObject, and from 3.11 _PyInterpreterFrame.
  size_t previous, code, instruction, locals;
  // From 3.12 the interpreter links frames of its own into the chain.
  std::optional<size_t> owner;
  // PyCodeObject. From 3.11 `instruction` points into `bytecode`; before, it counts units of `instruction_bytes`.
  size_t file, name, first_line, line_table;
  std::optional<size_t> serial;  // `co_version`, which no other code object shares.
  std::optional<size_t> bytecode;
  int instruction_bytes;
  size_t ascii_data;  // sizeof(PyASCIIObject)
};

namespace {

// clang-format off
constexpr std::array<PythonLayout, 7> kLayouts{{
    //         thread    previous  code  instr locals  owner  file  name  first table  serial bytecode  bytes  ascii
    {"3.9.",   24, {},   24,       32,   104,  360,    {},    104,  112,  40,   120,   {},    {},       1,     48},
    {"3.10.",  24, {},   24,       32,   96,   352,    {},    104,  112,  40,   120,   {},    {},       2,     48},
    {"3.11.",  56, 8,    48,       32,   56,   72,     {},    112,  120,  72,   136,   {},    184,      1,     48},
    {"3.12.",  56, 0,    8,        0,    56,   72,     70,    112,  120,  68,   136,   92,    192,      1,     40},
    {"3.13.",  72, {},   8,        0,    56,   72,     70,    112,  120,  68,   136,   92,    200,      1,     40},
    {"3.14.",  72, {},   8,        0,    56,   80,     74,    112,  120,  68,   136,   92,    208,      1,     40},
    {"3.15.",  72, {},   8,        0,    56,   80,     74,    112,  120,  68,   136,   92,    208,      1,     40},
}};
// clang-format on

// The same in all of them.
constexpr size_t kObjectType = 8;
constexpr size_t kObjectLength = 16;
constexpr size_t kTypeName = 24;
constexpr size_t kBytesData = 32;
constexpr size_t kStringState = 32;
constexpr uint8_t kCompactAscii = 0x60;
constexpr uint8_t kFirstInternalOwner = 3;
constexpr uintptr_t kReferenceTags = 3;  // From 3.14 a frame's references carry flags in their low bits.

constexpr size_t kSampledBytes = 16;

std::atomic<const Python*> found_python = nullptr;
std::atomic<bool> hides_dump_frames = false;

PythonObject* reference_at(const void* base, size_t offset) {
  return reinterpret_cast<PythonObject*>(field_at<uintptr_t>(base, offset) & ~kReferenceTags);
}

std::string_view bytes_of(const PythonObject* bytes) {
  return {reinterpret_cast<const char*>(bytes) + kBytesData, field_at<size_t>(bytes, kObjectLength)};
}

std::string_view tail(std::string_view text) { return text.substr(text.size() - std::min(text.size(), kSampledBytes)); }

void append_utf8(std::string& out, uint32_t c) {
  constexpr uint32_t kEscapedBytes = 0xdc00;  // Python spells a path's undecodable bytes as lone surrogates.
  if (c < 0x80 || (c & ~0xffU) == kEscapedBytes) {
    out.push_back(static_cast<char>(c));
    return;
  }
  const uint32_t trailing = 1 + static_cast<uint32_t>(c >= 0x800) + static_cast<uint32_t>(c >= 0x10000);
  out.push_back(static_cast<char>(0xff80U >> trailing | c >> (6 * trailing)));
  for (uint32_t i = trailing; i-- > 0;) out.push_back(static_cast<char>(0x80U | (c >> (6 * i) & 0x3fU)));
}

const PythonLayout* layout_of_this_python() {
  const char* (*get_version)() = nullptr;
  const void* type_type = nullptr;
  if (!bind_symbol(get_version, "Py_GetVersion") || !bind_symbol(type_type, "PyType_Type")) return nullptr;
  // Free-threaded and reference-tracing builds have larger object headers.
  if (field_at<const void*>(type_type, kObjectType) != type_type) return nullptr;
  const std::string_view version = get_version();
  for (const PythonLayout& layout : kLayouts) {
    if (version.starts_with(layout.version)) return &layout;
  }
  return nullptr;
}

}  // namespace

std::string_view class_name(const PythonObject* object) {
  return field_at<const char*>(field_at<const void*>(object, kObjectType), kTypeName);
}

const Python* Python::get() { return found_python.load(std::memory_order_acquire); }

void Python::look_again() {
  if (get() != nullptr) return;
  Python python;
  python.layout_ = layout_of_this_python();
  // These functions only read, and so need no GIL.
  if (python.layout_ != nullptr && bind_symbol(python.code_type_, "PyCode_Type") &&
      bind_symbol(python.is_initialized_, "Py_IsInitialized") &&
      bind_symbol(python.this_thread_state_, "PyGILState_GetThisThreadState") &&
      bind_symbol(python.line_of_, "PyCode_Addr2Line") && bind_symbol(python.read_char_, "PyUnicode_ReadChar")) {
    found_python.store(new Python(python), std::memory_order_release);
  }
}

const PythonFrame* Python::innermost_frame() const {
  // Once Python starts to shut down, it frees the frames of daemon threads under their feet.
  if (is_initialized_() == 0) return nullptr;
  const void* thread = this_thread_state_();
  if (thread == nullptr) return nullptr;
  const auto* frame = field_at<const PythonFrame*>(thread, layout_->thread_frame);
  if (frame == nullptr || !layout_->cframe_frame) return frame;
  return field_at<const PythonFrame*>(frame, *layout_->cframe_frame);
}

// Calls visit(frame, code, byte offset of the current instruction).
template <class Visitor>
void Python::walk(const PythonFrame* innermost, size_t most, Visitor visit) const {
  const PythonLayout& at = *layout_;
  size_t depth = 0;
  for (const PythonFrame* frame = innermost; frame != nullptr && depth < most;
       frame = field_at<const PythonFrame*>(frame, at.previous), ++depth) {
    if (at.owner && field_at<uint8_t>(frame, *at.owner) >= kFirstInternalOwner) continue;
    const PythonObject* code = reference_at(frame, at.code);
    if (code == nullptr || field_at<const void*>(code, kObjectType) != code_type_) continue;
    const ptrdiff_t offset = at.bytecode
                                 ? field_at<const char*>(frame, at.instruction) - reinterpret_cast<const char*>(code) -
                                       static_cast<ptrdiff_t>(*at.bytecode)
                                 : ptrdiff_t{field_at<int>(frame, at.instruction)} * at.instruction_bytes;
    // From 3.13 a call to a class leaves a shim frame, whose file is also its name.
    const PythonObject* file = reference_at(code, at.file);
    if (file == reference_at(code, at.name) && ascii(file) == "__init__") continue;
    visit(frame, code, static_cast<int>(offset));
  }
}

void Python::hide_dump_frames() { hides_dump_frames = true; }

const PythonFrame* Python::current_frame() const {
  const PythonFrame* innermost = innermost_frame();
  if (!hides_dump_frames.load(std::memory_order_relaxed)) return innermost;
  constexpr auto kHidden = std::to_array<std::string_view>(
      {"/nanscope/_dump.py", "/torch/_ops.py", "/torch/_compile.py", "/torch/_dynamo/eval_frame.py"});
  constexpr size_t kMostHiddenFrames = 16;
  const PythonFrame* shown = nullptr;
  bool has_hidden = false;
  walk(innermost, kMostHiddenFrames, [&](const PythonFrame* frame, const PythonObject* code, int) {
    if (shown != nullptr) return;
    const std::string file = utf8(reference_at(code, layout_->file));
    has_hidden |= file.ends_with(kHidden.front());
    if (std::ranges::none_of(kHidden, [&](std::string_view name) { return file.ends_with(name); })) shown = frame;
  });
  return has_hidden ? shown : innermost;
}

bool Python::is_in_hidden_frames() const { return current_frame() != innermost_frame(); }

// Empty unless the string is plain ASCII.
std::string_view Python::ascii(const PythonObject* text) const {
  if ((field_at<uint8_t>(text, kStringState) & kCompactAscii) != kCompactAscii) return {};
  return {reinterpret_cast<const char*>(text) + layout_->ascii_data, field_at<size_t>(text, kObjectLength)};
}

std::string Python::utf8(const PythonObject* text) const {
  std::string result(ascii(text));
  if (!result.empty()) return result;
  const auto length = field_at<ptrdiff_t>(text, kObjectLength);
  for (ptrdiff_t i = 0; i < length; ++i) append_utf8(result, read_char_(text, i));
  return result;
}

// An address alone will not do: code that is compiled and dropped, as a notebook's is, leaves its address to other
// code.
uint64_t Python::identity(const PythonObject* code) const {
  const PythonLayout& at = *layout_;
  if (at.serial) return field_at<uint32_t>(code, *at.serial);
  const PythonObject* file = reference_at(code, at.file);
  const std::string_view lines = bytes_of(reference_at(code, at.line_table));
  Fingerprint key;
  key.add(code).add(file).add(tail(ascii(file))).add(reference_at(code, at.name));
  return key.add(lines.substr(0, kSampledBytes)).add(lines.size()).add(field_at<uint32_t>(code, at.first_line)).value();
}

bool Python::is_module_call(const PythonObject* code) const {
  // Names are interned, so once this one has been seen its address is enough to rule out the others.
  static std::atomic<const PythonObject*> interned = nullptr;
  const PythonObject* name = reference_at(code, layout_->name);
  const PythonObject* known = interned.load(std::memory_order_relaxed);
  if ((known != nullptr && name != known) || ascii(name) != "_wrapped_call_impl") return false;
  if (!ascii(reference_at(code, layout_->file)).ends_with("torch/nn/modules/module.py")) return false;
  if (known == nullptr) interned = name;
  return true;
}

PythonStackSummary Python::summarise(const PythonFrame* innermost, size_t most) const {
  PythonStackSummary summary;
  Fingerprint key;
  walk(innermost, most, [&](const PythonFrame* frame, const PythonObject* code, int offset) {
    key.add(identity(code)).add(offset);
    PythonObject* self = is_module_call(code) ? reference_at(frame, layout_->locals) : nullptr;
    if (self != nullptr) summary.modules.push_back(self);
  });
  summary.key = key.value();
  return summary;
}

std::vector<records::HostFrame> Python::describe(const PythonFrame* innermost, size_t most) const {
  std::vector<records::HostFrame> frames;
  walk(innermost, most, [&](const PythonFrame*, const PythonObject* code, int offset) {
    frames.push_back({.file = utf8(reference_at(code, layout_->file)),
                      .line = static_cast<uint32_t>(std::max(line_of_(code, offset), 0)),
                      .function = utf8(reference_at(code, layout_->name))});
  });
  return frames;
}

}  // namespace nanscope::host_stack
