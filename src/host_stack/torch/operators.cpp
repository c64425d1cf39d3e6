// Each of PyTorch's operators is entered through an exported function, at::_ops::NAME_OVERLOAD::call. So the C++ stack
// already says which one is running, and nothing need be done as operators come and go.
#include "host_stack/torch/operators.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "host_stack/foreign_symbols.h"
#include "host_stack/loaded_modules.h"
#include "host_stack/native_stack.h"
#include "host_stack/python/frames.h"
#include "host_stack/torch/autograd.h"

namespace nanscope::host_stack {
namespace {

constexpr std::string_view kTorchLibrary = "libtorch_cpu.so";

// From the mangled name of at::_ops::X::call or at::_ops::X::redispatch, gives X.
std::string_view operator_class(std::string_view symbol) {
  constexpr std::string_view kNamespace = "_ZN2at4_ops";
  if (!symbol.starts_with(kNamespace)) return {};
  size_t length = 0;
  const char* end = symbol.data() + symbol.size();
  const std::string_view rest(std::from_chars(symbol.data() + kNamespace.size(), end, length).ptr, end);
  const std::string_view member = rest.substr(std::min(length, rest.size()));
  return member.starts_with("4callE") || member.starts_with("10redispatchE") ? rest.substr(0, length) : "";
}

class Operators {
 public:
  Operators(void* handle, const LoadedModule& library) {
    library.for_each_export([&](std::string_view symbol, uintptr_t address, size_t size) {
      if (const std::string_view name = operator_class(symbol); !name.empty()) {
        entries_.push_back({.begin = address, .end = address + size, .name = name});
      }
    });
    std::ranges::sort(entries_, {}, &Entry::end);
    // Builds with the old std::string lack this symbol, and could not read our strings.
    if (dlsym(handle, "_ZNK5torch8autograd4Node4nameB5cxx11Ev") != nullptr &&
        bind_symbol(dispatcher_, "_ZN3c1010Dispatcher13realSingletonEv", handle)) {
      bind_symbol(find_operator_, "_ZN3c1010Dispatcher6findOpERKNS_12OperatorNameE", handle);
    }
  }

  std::string_view class_at(uintptr_t return_address) const {
    const auto entry = std::ranges::lower_bound(entries_, return_address, {}, &Entry::end);
    return entry != entries_.end() && entry->begin < return_address ? entry->name : "";
  }

  // Both a name and its overload may hold underscores, so only the dispatcher can tell where one ends.
  std::string name_of(std::string_view operator_class) const {
    std::string whole = "aten::" + std::string(operator_class);
    if (find_operator_ == nullptr) return whole;
    for (size_t end = whole.size(); end != std::string::npos; end = whole.rfind('_', end - 1)) {
      OperatorName candidate{.name = whole.substr(0, end), .overload = whole.substr(std::min(end + 1, whole.size()))};
      if (find_operator_(dispatcher_(), candidate).found) return std::move(candidate.name);
    }
    return whole;
  }

 private:
  struct Entry {
    uintptr_t begin, end;
    std::string_view name;
  };
  struct OperatorName {
    std::string name, overload;
  };
  // std::optional<c10::OperatorHandle>, with room to grow.
  struct FoundOperator {
    std::array<void*, 2> handle;
    bool found;
    std::array<void*, 8> spare;
  };

  std::vector<Entry> entries_;
  void* (*dispatcher_)() = nullptr;
  FoundOperator (*find_operator_)(void* dispatcher, const OperatorName&) = nullptr;
};

std::atomic<const Operators*> operators = nullptr;

bool is_torch(const LoadedModule& module) {
  return module.path().substr(module.path().rfind('/') + 1) == kTorchLibrary;
}

const void* interpreter() {
  static const void* const address = dlsym(RTLD_DEFAULT, "_PyEval_EvalFrameDefault");
  return address;
}

// Under --dump, the operator that the program called lies past a stretch of Python.
bool is_past_python() {
  const Python* python = Python::get();
  return python != nullptr && python->is_in_hidden_frames();
}

}  // namespace

void follow_torch(HostStackId (*locate)() noexcept) {
  static std::mutex mutex;
  static auto* const followed = new std::set<uintptr_t>;
  // Its holder may be waiting in dlopen for this very thread, which is running a library's constructor.
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) return;

  std::vector<std::pair<std::string, LoadedModule>> libraries;
  for_each_module([&](const LoadedModule& module) {
    if (followed->contains(module.bias()) || !(is_torch(module) || module.needs(kTorchLibrary))) return;
    libraries.emplace(is_torch(module) ? libraries.begin() : libraries.end(), module.path(), module);
  });
  for (const auto& [path, library] : libraries) {
    // This waits until the library is fully loaded, and keeps it so.
    void* handle = dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) continue;
    followed->insert(library.bias());
    if (is_torch(library) && operators == nullptr) {
      operators = new Operators(handle, library);
      start_following_autograd(handle, locate);
    }
    follow_autograd_in(library);
  }
}

bool is_following_torch() { return operators.load(std::memory_order_relaxed) != nullptr; }

StackId stack_of_torch_operator(uint64_t hint) {
  if (!is_following_torch()) return StackId::None;
  return capture_native_stack(hint, is_past_python() ? nullptr : interpreter());
}

std::string current_torch_operator() {
  const Operators* known = operators;
  if (known == nullptr) return {};
  int stretches = is_past_python() ? 2 : 1;
  std::string_view outermost;
  bool is_first = true;
  for (const std::vector<uintptr_t>& stretch : return_addresses_between(interpreter())) {
    bool has_operator = false;
    for (const uintptr_t address : stretch) {
      const std::string_view name = known->class_at(address);
      has_operator |= !name.empty();
      if (!name.empty()) outermost = name;
    }
    if ((std::exchange(is_first, false) || has_operator) && --stretches == 0) break;
  }
  return outermost.empty() ? "" : known->name_of(outermost);
}

}  // namespace nanscope::host_stack
