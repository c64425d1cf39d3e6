#include "host_stack/nvtx.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include <exception>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "host_stack/regions.h"

namespace nanscope::host_stack {
namespace {

constexpr int kNoRange = -1;

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

std::string text_of(const wchar_t* text) {
  const std::wstring_view wide = text != nullptr ? text : L"";
  try {
    return std::filesystem::path(std::u32string(wide.begin(), wide.end())).string();  // To UTF-8, in any locale.
  } catch (const std::filesystem::filesystem_error&) {
    return {};
  }
}

// The handle of a domain or a registered string is its number here, from 1. It is not an address, because a program may
// pass a bad one, which does no harm without a tool. NVTX never gives a string back, so past a budget they have no
// text.
class Names {
 public:
  Names() {
    const auto unlock = [] { get().mutex_.unlock(); };
    pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
  }

  static Names& get() {
    static auto* const names = new Names;
    return *names;
  }

  template <class Handle>
  Handle handle_for(std::string text) {
    const std::scoped_lock lock(mutex_);
    if (bytes_ > kMostBytes && !numbers_.contains(text)) text.clear();
    const auto [entry, is_new] = numbers_.try_emplace(std::move(text), texts_.size() + 1);
    if (is_new) {
      texts_.emplace_back(entry->first);
      bytes_ += entry->first.size() + kEntryOverhead;
    }
    return reinterpret_cast<Handle>(entry->second);
  }

  std::string text_for(const void* handle) {
    if (handle == nullptr) return {};
    const size_t index = reinterpret_cast<uintptr_t>(handle) - 1;
    const std::scoped_lock lock(mutex_);
    return index < texts_.size() ? std::string(texts_[index]) : "";
  }

 private:
  static constexpr size_t kMostBytes = 16U << 20U;
  static constexpr size_t kEntryOverhead = 96;

  std::mutex mutex_;
  std::map<std::string, uintptr_t> numbers_;
  std::vector<std::string_view> texts_;
  size_t bytes_ = 0;
};

std::string text_of(const nvtxEventAttributes_t* event) {
  if (event == nullptr) return {};
  switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
      return text_of(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
      return text_of(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
      return Names::get().text_for(event->message.registered);
    default:
      return {};
  }
}

std::string label(nvtxDomainHandle_t domain, const auto* message) {
  std::string text = text_of(message);
  if (text.empty()) text = "(unnamed)";
  const std::string name = Names::get().text_for(domain);
  return name.empty() ? text : name + ": " + text;
}

// The callers are C code, so nothing may throw.
template <class Message>
int push_in(nvtxDomainHandle_t domain, const Message* message) noexcept try {
  return static_cast<int>(regions().push(label(domain, message), domain));
} catch (const std::exception&) {
  return kNoRange;
}

int pop_in(nvtxDomainHandle_t domain) noexcept try {
  const std::optional<size_t> depth = regions().pop(domain);
  return depth ? static_cast<int>(*depth) : kNoRange;
} catch (const std::exception&) {
  return kNoRange;
}

template <class Message>
nvtxRangeId_t start_in(nvtxDomainHandle_t domain, const Message* message) noexcept try {
  return regions().open(label(domain, message), Reach::Process);
} catch (const std::exception&) {
  return 0;
}

void end_in(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t range) noexcept try {
  regions().close(range);
} catch (const std::exception&) {  // The range stays open.
}

template <class Character>
nvtxDomainHandle_t create_domain(const Character* name) noexcept try {
  return name != nullptr ? Names::get().handle_for<nvtxDomainHandle_t>(text_of(name)) : nullptr;
} catch (const std::exception&) {
  return nullptr;
}

template <class Character>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, const Character* text) noexcept try {
  return Names::get().handle_for<nvtxStringHandle_t>(text_of(text));
} catch (const std::exception&) {
  return nullptr;
}

// The same in the default domain.
template <class Message>
int push(const Message* message) noexcept {
  return push_in(nullptr, message);
}

int pop() noexcept { return pop_in(nullptr); }

template <class Message>
nvtxRangeId_t start(const Message* message) noexcept {
  return start_in(nullptr, message);
}

void end(nvtxRangeId_t range) noexcept { end_in(nullptr, range); }

// One module's functions in one copy of NVTX. Those that we leave alone do nothing.
class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
  }

  template <class Function>
  void set(unsigned id, Function* function) const {
    if (id < size_ && slots_[id] != nullptr) *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

}  // namespace

bool attach_to_nvtx(const void* (*get_export_table)(uint32_t)) noexcept {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_export_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) return false;
  using Event = nvtxEventAttributes_t;

  const FunctionTable core(*callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangePushA, &push<char>);
  core.set(NVTX_CBID_CORE_RangePushW, &push<wchar_t>);
  core.set(NVTX_CBID_CORE_RangePushEx, &push<Event>);
  core.set(NVTX_CBID_CORE_RangePop, &pop);
  core.set(NVTX_CBID_CORE_RangeStartA, &start<char>);
  core.set(NVTX_CBID_CORE_RangeStartW, &start<wchar_t>);
  core.set(NVTX_CBID_CORE_RangeStartEx, &start<Event>);
  core.set(NVTX_CBID_CORE_RangeEnd, &end);

  const FunctionTable domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &end_in);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &create_domain<char>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, &create_domain<wchar_t>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<char>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<wchar_t>);
  return true;
}

}  // namespace nanscope::host_stack
