#include "tools/repeat/runtime/extension.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <shared_mutex>
#include <unordered_map>

#include <boost/container_hash/hash.hpp>

#include "runtime/hooks/api_hooks.h"
#include "runtime/hooks/hooks.h"
#include "runtime/hooks/memory_hooks.h"
#include "runtime/memory/memory_watch.h"
#include "runtime/per_context.h"
#include "tools/repeat/runtime/buffers.h"
#include "tools/repeat/runtime/digest_log.h"
#include "tools/repeat/store_hash.h"

namespace nanscope::repeat {
namespace {

using runtime::Transfer;
using What = PlaceRecord::What;

// Another thread's launch may wait in the driver for one of this thread's.
constexpr std::chrono::seconds kLongestLaunch{5};

struct HashedKernel {
  std::shared_ptr<const StoreHash> hash;
  std::vector<tracking::Parameter> parameters;
  PlaceRecord place;
  Outstanding outstanding;
};

struct Download {
  Transfer copy;
  host_stack::Caller caller;
};

// The call that this thread is in. It has no destructor, since exit handlers launch too.
struct Call {
  bool holds_off_flush = false;
  bool is_copying = false;
  std::vector<Download>* downloads = nullptr;  // Owned. Their bytes have yet to arrive.
};
constinit thread_local Call call;

class Digests final : public runtime::Extension, public runtime::MemoryObserver {
 public:
  explicit Digests(runtime::Session& session) : session_(session), log_(session.writer) { session.memory->add(*this); }

  std::vector<runtime::ApiHook> hooks() override {
    std::vector<runtime::ApiHook> all = runtime::before_a_context_ends([this] { flush(); });
    for (const runtime::CopyingCall& copying : runtime::copy_calls()) {
      all.push_back({SANITIZER_CB_DOMAIN_DRIVER_API, copying.id, [this, copying](const runtime::ApiCall& api) {
                       call.is_copying = api.entering();
                       if (api.entering()) return;
                       end_downloads(api.succeeded(), copying.default_stream);
                       if (log_.is_full()) flush();
                     }});
    }
    return all;
  }

  bool allows_more_twins() const override { return session_.settings.digest_kernel.empty(); }

  std::shared_ptr<probes::AddOn> make_add_on(runtime::Kernel& kernel) override {
    return std::make_shared<StoreHash>(kernel.name == session_.settings.digest_kernel);
  }

  void bind(runtime::Kernel& kernel, const probes::TwinPlan& plan, probes::AddOn& add_on) override {
    const auto is_it = [&](const auto& one) { return one.get() == &add_on; };
    const auto hash = std::static_pointer_cast<StoreHash>(*std::ranges::find_if(plan.add_ons(), is_it));
    const std::shared_ptr<runtime::Context>& context = kernel.module->context;
    const auto lines_of = [&](rewrite::Index index) {
      const rewrite::Program& program = plan.program();
      return kernel.module->lines.value().frames(program.sections[program.section_of(index)].function.id,
                                                 program.offset_of(index));
    };
    HashedKernel hashed{hash, runtime::parameters_of(kernel.function)};
    hashed.outstanding.sums = sums_.find_or_make(context, [&] { return std::make_shared<Sums>(context); });
    if (const auto sum = hash->first_sum()) hashed.place = {.sums_atomically = true, .first_sum = lines_of(*sum)};
    if (kernel.name == session_.settings.digest_kernel) {
      std::ranges::transform(hash->stores(), std::back_inserter(hashed.place.stores), lines_of);
      hashed.outstanding.stores = hash->stores().size();
      hashed.outstanding.each_store = context->allocate((hash->stores().size() + 1) * sizeof(uint32_t)).address;
    }
    hash->bind(hashed.outstanding.sums->table(), hashed.outstanding.each_store);
    const std::scoped_lock lock(kernels_mutex_);
    kernels_[kernel.serial] = std::make_shared<const HashedKernel>(std::move(hashed));
  }

  // A graph's nodes keep their grid ids, so each replay has the table to itself.
  void enter_launch(runtime::Kernel* kernel, CUstream stream) override {
    if ((kernel == nullptr || log_.is_full()) && !runtime::is_capturing(stream)) flush();
    if (!std::exchange(call.holds_off_flush, true)) launches_.lock_shared();
  }

  void exit_launch(runtime::Kernel* kernel, CUstream stream, bool started) override {
    if (std::exchange(call.holds_off_flush, false)) launches_.unlock_shared();
    if (!started || (kernel != nullptr && kernel->name != session_.settings.digest_kernel)) return;
    if (stream == CU_STREAM_PER_THREAD) runtime::driver().cuStreamSynchronize(stream);
    end_downloads(true, stream);
    flush();
  }

  void launched(const runtime::Grid& grid, const runtime::Kernel& kernel, tracking::Launched& launch,
                bool runs_twin) override {
    const std::shared_ptr<const HashedKernel> hashed = find(kernel);
    const tracking::KernelFacts& facts = *launch.stamp.kernel;
    const arithmetic::Footprint& footprint = facts.footprint();
    Digest digest{.launch = launch.stamp.launch,
                  .is_known = hashed ? runs_twin : launch.is_checked && footprint.stores.empty()};
    for (const auto& load : footprint.loads) add_buffers(load.pointers, launch.arguments, digest.reads);
    for (const auto& store : footprint.stores) add_buffers(store.pointers, launch.arguments, digest.writes);
    if (hashed && grid.node == nullptr) digest.arguments = hash_arguments(*hashed);
    Outstanding outstanding = hashed && runs_twin ? hashed->outstanding : Outstanding{};
    outstanding.grid_id = grid.id;
    const auto describe = [&] {
      PlaceRecord place = hashed ? hashed->place : PlaceRecord{};
      place.kernel = kernel.name;
      place.loads_blindly = launch.arguments.empty() || std::ranges::any_of(footprint.loads, [](const auto& load) {
                              return load.pointers.words.empty() && load.pointers.may_be_elsewhere;
                            });
      return place;
    };
    log_.add(std::move(digest), What::Launch, kernel.serial, launch.stamp.caller, describe, std::move(outstanding));
  }

  void before_exit() override { flush(); }

  void allocated(const tracking::Allocated& allocation) override { buffers_.add(allocation); }
  void freed(const tracking::Freed& freed) override { buffers_.remove(freed); }

  void copied(const Transfer& copy, const host_stack::Caller& caller) override {
    if (copy.direction == Transfer::Direction::ToDevice) {
      log_.add({.results = hash_host_side(copy, copy.from), .writes = buffer_at(copy.to.address)}, What::Upload, 0,
               caller);
    } else if (copy.direction == Transfer::Direction::OnDevice) {
      log_.add({.reads = buffer_at(copy.from.address), .writes = buffer_at(copy.to.address)}, What::Copy, 0, caller);
    } else if (call.is_copying || call.holds_off_flush) {  // The end of any other call would go unnoticed.
      if (call.downloads == nullptr) call.downloads = new std::vector<Download>;
      call.downloads->push_back({copy, caller});
    }
  }

  void filled(const Transfer& fill, uint32_t pattern) override {
    log_.add({.results = pattern, .writes = buffer_at(fill.to.address)}, What::Fill, 0, {});
  }

 private:
  std::shared_ptr<const HashedKernel> find(const runtime::Kernel& kernel) {
    const std::scoped_lock lock(kernels_mutex_);
    const auto found = kernels_.find(kernel.serial);
    return found != kernels_.end() ? found->second : nullptr;
  }

  std::vector<BufferName> buffer_at(uint64_t pointer) const {
    const std::optional<BufferName> name = buffers_.name_of(pointer);
    return name ? std::vector{*name} : std::vector<BufferName>{};
  }

  void add_buffers(const arithmetic::Pointers& pointers, const tracking::Arguments& arguments,
                   std::vector<BufferName>& names) const {
    if (arguments.empty()) return;
    for (const uint16_t word : pointers.words) {
      const std::optional<BufferName> name = arguments[word] != 0 ? buffers_.name_of(arguments[word]) : std::nullopt;
      if (name && std::ranges::count(names, *name) == 0) names.push_back(*name);
    }
  }

  uint64_t hash_arguments(const HashedKernel& kernel) const {
    const std::vector<std::byte> all = runtime::packed(kernel.parameters, runtime::Launcher::arguments_of_call());
    std::vector<std::byte> read;
    // In pairs of words, so that a pointer stays whole.
    size_t last_pair = SIZE_MAX;
    for (const size_t word : kernel.hash->argument_words()) {
      const size_t offset = word * sizeof(uint32_t);
      if (offset >= all.size()) break;
      if (std::exchange(last_pair, word / 2) != word / 2) read.resize(read.size() + sizeof(uint64_t));
      std::memcpy(&read[read.size() - sizeof(uint64_t) + offset % sizeof(uint64_t)], &all[offset],
                  std::min(sizeof(uint32_t), all.size() - offset));
    }
    return buffers_.hash(read);
  }

  // Of an array with layers, the first.
  uint64_t hash_host_side(const Transfer& copy, const Transfer::Side& host) const {
    uint64_t hash = copy.width;
    for (uint64_t row = 0; row < copy.rows && host.address != 0; ++row) {
      boost::hash_combine(
          hash, buffers_.hash({reinterpret_cast<const std::byte*>(host.address + row * host.pitch), copy.width}));
    }
    return hash;
  }

  void end_downloads(bool succeeded, CUstream default_stream) {
    const std::unique_ptr<std::vector<Download>> downloads(std::exchange(call.downloads, nullptr));
    if (!downloads || !succeeded) return;
    for (const auto& [copy, caller] : *downloads) {
      const bool has_arrived =
          runtime::driver().cuStreamSynchronize(copy.stream != nullptr ? copy.stream : default_stream) == CUDA_SUCCESS;
      log_.add({.is_known = has_arrived,
                .results = has_arrived ? hash_host_side(copy, copy.to) : 0,
                .reads = buffer_at(copy.from.address)},
               What::Download, 0, caller);
    }
  }

  void flush() {
    const runtime::OwnCalls own;
    if (const std::unique_lock alone(launches_, kLongestLaunch); alone) log_.flush();
  }

  runtime::Session& session_;
  DigestLog log_;
  Buffers buffers_;
  runtime::PerContext<Sums> sums_;
  std::shared_timed_mutex launches_;  // Shared by the launches that are under way.
  std::mutex kernels_mutex_;
  std::unordered_map<uint64_t, std::shared_ptr<const HashedKernel>> kernels_;  // By serial.
};

}  // namespace

std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session) {
  return session.settings.digest && session.memory != nullptr ? std::make_unique<Digests>(session) : nullptr;
}

}  // namespace nanscope::repeat
