#include "tools/repeat/comparison.h"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

namespace nanscope::repeat {
namespace {

using What = PlaceRecord::What;

// So far may the threads of one run get ahead of each other.
constexpr size_t kMostWaiting = 1U << 14U;
constexpr size_t kMostHarmless = 5;

// Pairs the n-th launch of each kernel with the other run's n-th, since threads may interleave differently.
class Alignment {
 public:
  explicit Alignment(const Operations& other) : other_(other) {}

  std::optional<Operation> partner_of(const Operation& operation) {
    const auto is_like = [&](const Operation& one) {
      return one.place->what == operation.place->what && one.place->kernel == operation.place->kernel;
    };
    auto found = std::ranges::find_if(waiting_, is_like);
    while (found == waiting_.end()) {
      std::optional<Operation> next = waiting_.size() < kMostWaiting ? other_() : std::nullopt;
      if (!next) return std::nullopt;
      if (is_like(*next)) return next;
      waiting_.push_back(std::move(*next));
      found = waiting_.end();
    }
    Operation partner = std::move(*found);
    waiting_.erase(found);
    return partner;
  }

  std::optional<Operation> first_left() { return waiting_.empty() ? other_() : std::optional(waiting_.front()); }

 private:
  const Operations& other_;
  std::deque<Operation> waiting_;
};

struct Taint {
  // From the weakest evidence that the buffer differs.
  enum class Weight : uint8_t {
    Stale,   // It has since been written with equal results, perhaps only in part.
    Moved,   // Equal hashes came of unequal inputs, as they would if whole rows had changed places.
    Unseen,  // Atomic sums wrote it, or a launch without a hash.
    Seen,
  };

  BufferName buffer;
  std::shared_ptr<Cause> cause;
  Weight weight = Weight::Seen;

  bool is_likelier_than(const Taint& other) const {
    const auto rank = [](const Taint& one) { return std::min(one.weight, Weight::Unseen); };
    return rank(*this) != rank(other) ? rank(*this) > rank(other) : cause->position < other.cause->position;
  }
};
using Weight = Taint::Weight;

class Tracer {
 public:
  explicit Tracer(Comparison& result) : result_(result) {}

  void take(const Operation& own, const Digest& other) {
    ++position_;
    const Digest& digest = own.digest;
    const bool is_known = digest.is_known && other.is_known;
    const bool differs = is_known && digest.results != other.results;
    if (own.place->what == What::Launch) ++(is_known ? result_.compared : result_.not_compared[own.place->kernel]);
    const std::optional<Taint> input = likeliest(digest.reads);
    if (own.place->what == What::Download) {
      if (differs) reach_host(own, input);
    } else if (own.place->what == What::Copy) {
      write(digest, input);
    } else if (differs) {
      latest_ = cause_of_difference(own, other, input);
      write(digest, Taint{.cause = latest_});
    } else {
      write_equal(own, is_known, input);
    }
  }

  void finish() {
    std::optional<Taint> left;
    for (const auto& [address, taint] : taints_) {
      const bool is_visible =
          taint.buffer.is_host_visible && taint.weight == Weight::Seen && !is_from_host(*taint.cause);
      if (is_visible && (!left || taint.is_likelier_than(*left))) left = taint;
    }
    if (left && !result_.cause) result_.cause = *left->cause;
    if (result_.cause)
      std::erase_if(result_.harmless, [&](const Cause& one) { return one.position >= result_.cause->position; });
  }

 private:
  static bool is_from_host(const Cause& cause) { return cause.what == Cause::What::Input; }

  Taint* find(const BufferName& buffer) {
    const auto found = taints_.find(buffer.address);
    return found != taints_.end() && found->second.buffer.serial == buffer.serial ? &found->second : nullptr;
  }

  std::optional<Taint> likeliest(const std::vector<BufferName>& buffers) {
    std::optional<Taint> best;
    for (const BufferName& buffer : buffers) {
      const Taint* taint = find(buffer);
      if (taint != nullptr && (!best || taint->is_likelier_than(*best))) best = *taint;
    }
    return best;
  }

  std::shared_ptr<Cause> begin(const Operation& at, Cause::What what) const {
    return std::make_shared<Cause>(Cause{what, at.place, at.digest.launch, position_,
                                         what == Cause::What::Atomics ? at.place->first_sum : SourceStack{}});
  }

  std::shared_ptr<Cause> cause_of_difference(const Operation& own, const Digest& other,
                                             const std::optional<Taint>& input) {
    using enum Cause::What;
    const PlaceRecord& place = *own.place;
    std::shared_ptr<Cause> cause;
    if (input && input->weight >= Weight::Moved) {
      cause = input->cause;
    } else if (place.what != What::Launch) {
      cause = begin(own, Input);
    } else if (place.loads_blindly && latest_) {
      cause = latest_;
    } else if (place.sums_atomically) {
      cause = begin(own, Atomics);
    } else {
      cause = begin(own, own.digest.arguments != other.arguments ? Argument : Race);
    }
    const auto is_listed = [&](const Cause& one) { return one.place == cause->place; };
    if (result_.harmless.size() < kMostHarmless && std::ranges::none_of(result_.harmless, is_listed))
      result_.harmless.push_back(*cause);
    return cause;
  }

  void write_equal(const Operation& own, bool is_known, std::optional<Taint> input) {
    const Digest& digest = own.digest;
    if (!is_known && input && input->weight >= Weight::Unseen) return write(digest, input);
    if (!is_known || own.place->sums_atomically) {
      const auto what = is_known ? Cause::What::Atomics : Cause::What::Unknown;
      return write(digest, Taint{.cause = begin(own, what), .weight = Weight::Unseen});
    }
    if (input && input->weight != Weight::Seen) input.reset();
    if (input) input->weight = Weight::Moved;
    write(digest, input);
  }

  // How much of a buffer is written is not known, so a cause gives way only to a likelier one.
  void write(const Digest& digest, const std::optional<Taint>& brought) {
    for (const BufferName& buffer : digest.writes) {
      Taint* old = find(buffer);
      const bool adds = brought && brought->weight == Weight::Unseen;
      if (old != nullptr && !adds) old->weight = Weight::Stale;
      if (!brought || (old != nullptr && old->is_likelier_than(*brought))) continue;
      taints_[buffer.address] = {buffer, brought->cause, brought->weight};
    }
  }

  void reach_host(const Operation& copy, const std::optional<Taint>& input) {
    const std::shared_ptr<Cause> cause = input ? input->cause : latest_;
    // No launch stored anything else, so the bytes that differ are those that none stored.
    result_.cause = *(cause ? cause : begin(copy, Cause::What::Unwritten));
    result_.reached_host = copy.place;
  }

  Comparison& result_;
  std::unordered_map<uint64_t, Taint> taints_;  // By address.
  std::shared_ptr<Cause> latest_;
  uint64_t position_ = 0;
};

}  // namespace

Comparison compare(const Operations& first, const Operations& second) {
  Comparison result;
  Tracer tracer(result);
  Alignment alignment(second);
  // From the first difference on the host, the program itself may go another way.
  while (!result.cause) {
    std::optional<Operation> own = first();
    const std::optional<Operation> other = own ? alignment.partner_of(*own) : std::nullopt;
    if (!other) {
      result.only_in_first = std::move(own);
      result.only_in_second = alignment.first_left();
      break;
    }
    tracer.take(*own, other->digest);
  }
  tracer.finish();
  return result;
}

std::optional<SourceStack> first_differing_store(const Cause& cause, const Operations& first,
                                                 const Operations& second) {
  const auto next_of = [&](const Operations& run) {
    std::optional<Operation> next = run();
    while (next && next->place->kernel != cause.place->kernel) next = run();
    return next;
  };
  for (auto own = next_of(first), other = next_of(second); own && other;
       own = next_of(first), other = next_of(second)) {
    // Shared memory may differ to no effect.
    if (own->digest.results == other->digest.results) continue;
    const std::vector<uint32_t>& sums = own->digest.each_store;
    const auto store = static_cast<size_t>(std::ranges::mismatch(sums, other->digest.each_store).in1 - sums.begin());
    return store < own->place->stores.size() ? own->place->stores[store] : SourceStack{};
  }
  return std::nullopt;
}

}  // namespace nanscope::repeat
