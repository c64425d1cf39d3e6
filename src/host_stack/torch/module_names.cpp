// A module's name is a key in its parent's dictionary, and dictionaries cannot be read without the GIL. A launch must
// not take the GIL: the thread that holds it may be waiting for the driver. So on first sight of a model, a helper
// thread takes it and names the whole tree, while the launch waits for a bounded time. A weak reference to each module
// tells, with no GIL, whether its address still means the same module.
#include "host_stack/torch/module_names.h"

#include <chrono>
#include <condition_variable>
#include <set>
#include <utility>

#include "host_stack/foreign_symbols.h"
#include "host_stack/python/api.h"
#include "host_stack/table.h"

namespace nanscope::host_stack {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kLongestWait{100};
// A program that makes models all the time waits this long in all, and then for one part in kWaitShare of its run.
constexpr std::chrono::milliseconds kFreeWaiting{500};
constexpr int kWaitShare = 100;
constexpr size_t kMostModules = 1U << 18U;
constexpr size_t kWeakReferent = 16;  // offsetof(PyWeakReference, wr_object)

// It runs no Python code.
class ModuleNames {
 public:
  explicit ModuleNames(const PythonApi& python) : python_(python) {}

  ModulePath path(std::span<PythonObject* const> calls) {
    std::unique_lock lock(mutex_);
    ModulePath path = nearest(calls);
    if (calls.size() == 1) return path;
    const bool new_model = !name_of(calls.back());
    // A module that is made anew for each call will never be in the tree, so one look for it is enough.
    if (!new_model && (path.unlisted.empty() || searched_.contains(search_key(path)))) return path;
    if (!ask_helper(lock, calls.back())) return path;
    path = nearest(calls);
    if (!path.unlisted.empty() && searched_.size() < kMostModules) searched_.insert(search_key(path));
    return path;
  }

 private:
  struct Name {
    PythonObject* weak_reference;
    std::string_view path;
    bool belongs_to(const PythonObject* module) const {
      return field_at<const PythonObject*>(weak_reference, kWeakReferent) == module;
    }
  };
  using Names = std::unordered_map<const PythonObject*, Name>;

  static std::pair<const char*, const char*> search_key(const ModulePath& path) {
    return {path.known.data(), path.unlisted.data()};
  }

  std::optional<std::string_view> name_of(const PythonObject* module) const {
    const auto found = names_.find(module);
    if (found == names_.end() || !found->second.belongs_to(module)) return std::nullopt;
    return found->second.path;
  }

  ModulePath nearest(std::span<PythonObject* const> calls) const {
    if (const auto name = name_of(calls.front())) return {.known = *name};
    for (const PythonObject* caller : calls.subspan(1)) {
      if (const auto name = name_of(caller)) return {.known = *name, .unlisted = class_name(calls.front())};
    }
    return {.unlisted = class_name(calls.front())};
  }

  // Returns whether the helper finished in time.
  bool ask_helper(std::unique_lock<std::mutex>& lock, PythonObject* model) {
    const Clock::time_point start = Clock::now();
    if (helper_running_ || python_.holds_gil() != 0 || names_.size() >= kMostModules) return false;
    if (waited_ > kFreeWaiting + (start - first_use_) / kWaitShare) return false;
    const auto work = [](void* self) -> void* {
      static_cast<ModuleNames*>(self)->serve();
      return nullptr;
    };
    if (!start_helper(work, this)) return false;
    helper_running_ = true;
    requested_ = model;
    const bool finished = finished_.wait_for(lock, kLongestWait, [&] { return !helper_running_; });
    // Only this thread's frames keep the model alive.
    if (requested_ == model) requested_ = nullptr;
    waited_ += Clock::now() - start;
    return finished;
  }

  void serve() {
    const HelpersTurn turn(python_);
    try {
      name_requested_model();
    } catch (const std::bad_alloc&) {  // The modules go by their classes.
    }
    turn.end();
    const std::lock_guard lock(mutex_);
    helper_running_ = false;
    finished_.notify_all();
  }

  void name_requested_model() {
    std::unique_lock lock(mutex_);
    PythonObject* const model = std::exchange(requested_, nullptr);
    if (model == nullptr) return;
    python_.incref(model);
    const std::string root(name_of(model).value_or(class_name(model)));
    lock.unlock();

    Names fresh;
    name_tree(model, root, fresh);
    python_.decref(model);

    lock.lock();
    std::erase_if(names_, [&](const Names::value_type& entry) {
      const bool stale = fresh.contains(entry.first) || !entry.second.belongs_to(entry.first);
      if (stale) python_.decref(entry.second.weak_reference);
      return stale;
    });
    names_.merge(fresh);
  }

  // A module that appears twice keeps its first name, as in named_modules().
  void name_tree(PythonObject* module, const std::string& path, Names& names) const {
    if (names.contains(module)) return;
    PythonObject* const weak = python_.weak_reference(module, nullptr);
    PythonObject* const attributes = weak != nullptr ? python_.attributes(module, nullptr) : nullptr;
    python_.clear_error();  // An empty slot holds None, which has neither.
    if (weak != nullptr) names.emplace(module, Name{weak, host_table().keep(path)});
    if (attributes == nullptr) return;

    if (PythonObject* children = python_.dict_item(attributes, "_modules")) {
      PythonObject* key = nullptr;
      PythonObject* child = nullptr;
      for (ptrdiff_t position = 0; python_.dict_next(children, &position, &key, &child) != 0;) {
        if (const char* name = python_.utf8(key)) name_tree(child, path + "." + name, names);
        python_.clear_error();
      }
    }
    python_.decref(attributes);
  }

  const PythonApi& python_;
  const Clock::time_point first_use_ = Clock::now();

  std::mutex mutex_;  // Never held while waiting for the GIL.
  std::condition_variable finished_;
  Names names_;
  std::set<std::pair<const char*, const char*>> searched_;
  PythonObject* requested_ = nullptr;
  bool helper_running_ = false;
  Clock::duration waited_{};
};

}  // namespace

ModulePath module_path(std::span<PythonObject* const> calls) {
  if (calls.empty()) return {};
  const PythonApi* python = PythonApi::get();
  if (python == nullptr) return {.unlisted = class_name(calls.front())};
  static auto* const names = new ModuleNames(*python);
  return names->path(calls);
}

}  // namespace nanscope::host_stack
