// The half of LaunchFlow that says where a value which a kernel met had come from.
#include <algorithm>
#include <tuple>

#include <boost/container_hash/hash.hpp>

#include "arithmetic/semantics.h"
#include "findings/scalar.h"
#include "tracking/launch_flow.h"

namespace nanscope::tracking {
namespace {

using arithmetic::AccessSet;
using Rank = Suspect::Rank;

}  // namespace

// Those that are surest to be there, if they are no more doubtful than `worst`.
LaunchFlow::Takings LaunchFlow::held_in(AccessSet loads, Type type, Doubt worst) const {
  Takings found;
  const auto add = [&](const Buffer& buffer, const Pointed* from, size_t load) {
    for (const Held& held : buffer.held) {
      const bool is_exact = from != nullptr && held.value.doubt == Doubt::Seen && held.address != 0;
      if (held.value.type != type) continue;
      found.push_back({held.value, is_exact ? Basis::Address : Basis::Arguments, from, load});
      if (from != nullptr && buffer.lies_apart(held, from->pointer))
        found.back().value.doubt = std::max(held.value.doubt, Doubt::Gated);
    }
  };
  bool is_blind = false;
  for_each_access(loads, [&](size_t load) {
    for (const Pointed& pointed : pointers_.of_load(load)) add(*pointed.buffer, &pointed, load);
    is_blind |= launch_->stamp.kernel->footprint().loads[load].pointers.words.empty();
  });
  if (is_blind && found.empty()) {
    for (const uint64_t argument : launch_->arguments) {
      if (const Buffer* buffer = memory_.find(argument)) add(*buffer, nullptr, 0);
    }
  }
  keep_surest(found, worst, [](const Taken& taken) { return taken.value.doubt; });
  return found;
}

bool LaunchFlow::is_blind_load(size_t load) const {
  const arithmetic::Pointers& pointers = launch_->stamp.kernel->footprint().loads[load].pointers;
  return launch_->arguments.empty() || (pointers.words.empty() && pointers.may_be_elsewhere);
}

// A program that keeps its pointers in memory does so for its stores too.
std::vector<Held*> LaunchFlow::within_blind_reach(Type type) const {
  const std::shared_ptr<Root> latest = latest_.at(static_cast<size_t>(type)).root.lock();
  std::vector<Held*> found;
  for (Buffer* buffer : memory_.holders()) {
    for (Held& held : buffer->held) {
      const Value& value = held.value;
      const bool is_near = held.is_stray || value.root == latest || (!latest && value.root->source == Source::Host);
      if (is_near && value.type == type && value.doubt == Doubt::Seen && !value.root->is_skipped)
        found.push_back(&held);
    }
  }
  return found;
}

// Only where a pointer that we could not see may have been the link.
LaunchFlow::Takings LaunchFlow::by_order(AccessSet loads, Type type) const {
  bool is_blind = false;
  bool may_be_blind = false;
  for_each_access(loads, [&](size_t load) {
    is_blind |= is_blind_load(load);
    may_be_blind |=
        pointers_.of_load(load).empty() && launch_->stamp.kernel->footprint().loads[load].pointers.may_be_elsewhere;
  });
  Takings found;
  for (Held* held : is_blind ? within_blind_reach(type) : std::vector<Held*>{}) {
    held->is_read = true;
    const auto is_same = [&](const Taken& other) { return other.value.root == held->value.root; };
    if (std::ranges::none_of(found, is_same)) found.push_back({held->value, Basis::Order});
  }
  const Latest& latest = latest_.at(static_cast<size_t>(type));
  std::shared_ptr<Root> root = latest.root.lock();
  if (!found.empty() || !root || root->is_skipped || loads == 0) return found;
  if (!is_blind && !may_be_blind && memory_.last_blind_store < root->clock) return {};
  return {{{.root = std::move(root), .way = latest.way, .type = type}, Basis::Order}};
}

const Buffer* LaunchFlow::suspected(const Strand& strand) const {
  const Buffer* best = nullptr;
  const auto likelihood = [](const Suspect& suspect) { return std::pair(suspect.rank, suspect.stamp.launch); };
  const auto consider = [&](const Buffer& buffer) {
    const Suspect& suspect = buffer.suspect;
    const bool is_unwritten = suspect.rank == Rank::Unwritten || suspect.rank == Rank::PartlyUnwritten;
    if (suspect.rank == Rank::Nobody || (is_unwritten && memory_.last_blind_store > buffer.made)) return;
    if (suspect.rank == Rank::Copy && !suspect.formats.has_any({strand.format})) return;
    // A product's kernel loads indices too, but a cast to FP8 has some floating-point code.
    const bool is_index =
        suspect.rank == Rank::IntegerCode && !suspect.stamp.kernel->footprint().stores[suspect.stamp.store].computes;
    if (is_index && strand.start != Strand::Start::Load) return;
    if (best == nullptr || likelihood(suspect) > likelihood(best->suspect)) best = &buffer;
  };
  for_each_access(strand.loads, [&](size_t load) {
    for (const Pointed& pointed : pointers_.of_load(load)) consider(*pointed.buffer);
  });
  return best;
}

// Empty if the value starts here.
LaunchFlow::Takings LaunchFlow::explain(const Strand& strand) const {
  using enum Strand::Start;
  if (strand.start == Argument || (strand.start == Birth && !strand.from_infinity)) return {};
  if (strand.start == Mask) return held_in(strand.loads, Type::Infinity, Doubt::Gated);
  if (strand.start == Literal) {
    // It is often the program's answer to a NaN that it was given.
    const size_t loads = launch_->stamp.kernel->footprint().loads.size();
    return held_in(static_cast<AccessSet>((uint64_t{1} << loads) - 1), Type::Nan, Doubt::Carried);
  }

  boost::container::static_vector<Type, 2> types;
  if (strand.start == Birth && (strand.loads & loads_of_nans_) != 0) {
    // A maximum drops NaNs, so a softmax over a row of them computes -inf - (-inf).
    Takings found = held_in(strand.loads & loads_of_nans_, Type::Nan, Doubt::Gated);
    const Takings infinities = held_in(strand.loads, Type::Infinity, Doubt::Carried);
    found.insert(found.end(), infinities.begin(), infinities.end());
    if (!found.empty()) return found;
  }
  if (strand.type == Type::Nan && strand.start != Birth) types.push_back(Type::Nan);
  if (strand.type == Type::Infinity || strand.start != Load) types.push_back(Type::Infinity);
  if (strand.type == Type::Nan && is_poison(strand) == true) {
    // Libraries compute with poison in lanes that they drop. A NaN that they store may then be another's.
    Takings found = held_in(strand.loads, Type::Nan, Doubt::Gated);
    for (const Taken& taken : found.empty() ? held_in(strand.loads, Type::Infinity, Doubt::Gated) : Takings{}) {
      if (training_.is_scaled_overflow(taken.value)) found.push_back(taken);
    }
    return found;
  }
  for (const Doubt worst : {Doubt::Carried, Doubt::Gated, Doubt::Stale}) {
    const Buffer* buffer = worst == Doubt::Stale && strand.start != Birth ? suspected(strand) : nullptr;
    if (buffer != nullptr && buffer->suspect.rank >= Rank::Copy && strand.type == Type::Nan) return {};
    for (const Type type : types) {
      if (Takings found = held_in(strand.loads, type, worst); !found.empty()) return found;
    }
  }
  for (const Type type : types) {
    if (Takings found = by_order(strand.loads, type); !found.empty()) return found;
  }
  return {};
}

// A kernel that adds to memory may load what it has just stored.
bool LaunchFlow::may_read_back(const Strand& strand) const {
  bool is_written = false;
  if (is_poison(strand) == true) return false;
  for_each_access(strand.start == Strand::Start::Load && strand.type == Type::Nan ? strand.loads : 0, [&](size_t load) {
    for (const Pointed& from : pointers_.of_load(load)) is_written |= pointers_.writes(*from.buffer);
  });
  return is_written && held_in(strand.loads, Type::Nan, Doubt::Gated).empty();
}

LaunchFlow::Takings LaunchFlow::read_back(const Strand& strand) const {
  Takings found;
  for_each_access(strand.loads, [&](size_t load) {
    for (const Pointed& from : pointers_.of_load(load)) {
      for (const auto& [buffer, held] : placements_) {
        const bool is_new =
            std::ranges::none_of(found, [&held = held](const Taken& one) { return one.value.root == held.value.root; });
        if (buffer == from.buffer && held.value.type == Type::Nan && is_new)
          found.push_back({held.value, Basis::Address, &from, load});
      }
    }
  });
  return found;
}

Stamp LaunchFlow::stamp_of_store(size_t store) const {
  Stamp stamp = launch_->stamp;
  stamp.store = static_cast<uint8_t>(store);
  return stamp;
}

Hop LaunchFlow::hop_at(const Strand& strand, Hop::What what, Basis basis) const {
  const Stamp& stamp = launch_->stamp;
  return {.what = what,
          .basis = basis,
          .stamp = stamp,
          .counter = strand.counter,
          .events = events_,
          .place = boost::hash_value(std::tuple(stamp.kernel->name_hash(), strand.place, stamp.caller.place()))};
}

std::optional<bool> LaunchFlow::is_poison(const Strand& strand) const {
  if (!memory_.is_poisoned()) return false;
  if (!strand.loaded) return std::nullopt;
  const auto event = std::ranges::find(*events_, strand.counter, [](const auto& one) { return one.event.counter; });
  const findings::Scalar value = findings::read_scalar(event->event.arguments.front(), *strand.loaded);
  // A shift widens a BF16, so only the top bits tell.
  const int width = arithmetic::bits_of(value.format);
  const int kept = std::min(width, std::numeric_limits<uint16_t>::digits);
  return std::popcount(value.bits >> static_cast<unsigned>(width - kept)) == kept;
}

bool LaunchFlow::blame_poison(const Strand& strand, Root& root) const {
  const std::optional<bool> has_its_bits = is_poison(strand);
  const Buffer* other = suspected(strand);
  const Rank rank = other != nullptr ? other->suspect.rank : Rank::Nobody;
  if (has_its_bits == false || (!has_its_bits && (rank == Rank::Copy || rank == Rank::IntegerCode))) return false;
  Gaps gaps;
  for_each_access(strand.loads, [&](size_t load) {
    for (const Pointed& pointed : pointers_.of_load(load)) gaps.add(pointed.buffer->gaps);
  });
  const bool may_be_shared = strand.is_from_shared_memory;
  if (gaps.empty() && (!has_its_bits || (!may_be_shared && rank >= Rank::UnscannedCopy))) return false;
  root.is_poison = true;
  root.source = Source::Unwritten;
  root.source_place = gaps.empty() ? Stamp{} : Stamp{.caller = {gaps.likeliest().home.made_at}};
  for (const Gap& gap : gaps) {
    root.homes.push_back(gap.home);
    root.homes.back().element_bytes = static_cast<uint8_t>(std::max(arithmetic::bits_of(strand.format) / 8, 1));
    // A tensor core's format is that of its result.
    if (!has_its_bits) root.homes.back().element_bytes = sizeof(uint16_t);
  }
  root.may_be_shared = may_be_shared;
  return true;
}

LaunchFlow::Taken LaunchFlow::begin(const Strand& strand) {
  using enum Strand::Start;
  Root root{.key = hop_at(strand, Hop::What::Start, Basis::Arguments).place,
            .clock = memory_.clock(),
            .is_overflow = strand.is_overflow,
            .is_exponential = strand.is_exponential,
            .from_infinity = strand.from_infinity};
  Way way;
  if (strand.start == Literal || strand.start == Argument) {
    root.source = strand.start == Literal ? Source::Launch : Source::Host;
    root.source_place = strand.start == Literal ? launch_->stamp : Stamp{.caller = launch_->stamp.caller};
  } else if (strand.type == Type::Nan && strand.start != Birth && !blame_poison(strand, root)) {
    const Buffer* buffer = suspected(strand);
    const Suspect* suspect = buffer != nullptr ? &buffer->suspect : nullptr;
    // These may have made the NaN themselves, so it takes good evidence to say otherwise.
    if (suspect != nullptr && strand.start != Load && suspect->rank < Rank::UnscannedCopy) suspect = nullptr;
    if (suspect != nullptr || strand.start != Inexact)
      root.source = suspect != nullptr ? suspect->source() : Source::Unknown;
    if (suspect != nullptr) {
      root.source_place = suspect->stamp;
      root.homes = {buffer->moved_suspect().home, buffer->home_of(0, strand.format)};
    }
    if (suspect != nullptr && suspect->rank == Rank::IntegerCode) {
      way = unseen_start(suspect->stamp);
      root.key = way->place;
      root.unseen_format = strand.format;
    }
  }
  return {{.root = verdicts_.begin(std::move(root)), .way = std::move(way), .type = strand.type}, Basis::Arguments};
}

// The strand's values, with this launch on their ways.
LaunchFlow::Takings LaunchFlow::take_in(const Strand& strand, const std::vector<Takings>& earlier) {
  Takings takings;
  for (const size_t cause : strand.causes) takings.insert(takings.end(), earlier[cause].begin(), earlier[cause].end());
  for (Taken& taken : takings) taken.basis = Basis::Address;
  if (takings.empty()) takings = explain(strand);
  const bool is_new = takings.empty() && strand.start != Strand::Start::Mask;
  const bool is_birth = is_new && strand.start == Strand::Start::Birth;
  const bool is_pole = is_birth && strand.type == Type::Infinity && !strand.is_overflow;
  if (std::optional<Value> forward = is_pole ? training_.forward_nan(launch_->stamp.caller) : std::nullopt) {
    // A gradient has come back to the NaN, so the loss was NaN too, whatever the program made of that.
    verdicts_.condemn(*forward, Outcome::MayBeSwallowed, launch_->stamp);
    takings.push_back({std::move(*forward), Basis::Arguments});
  } else if (is_new) {
    takings.push_back(begin(strand));
  }

  // Many tensors of one list may hold the same value.
  std::map<std::pair<const Hop*, const Root*>, Way> extended;
  for (Taken& taken : takings) {
    Value& value = taken.value;
    Way& way = extended[{value.way.get(), value.root.get()}];
    const Hop::What what = value.type != strand.type ? Hop::What::Became : Hop::What::Passed;
    if (!way) way = extend(value.way, hop_at(strand, what, taken.basis));
    value = {.root = std::move(value.root), .way = way, .type = strand.type, .format = strand.format};
    verdicts_.see(value);
    if (is_birth && strand.type == Type::Nan) training_.note_birth(value, launch_->stamp.caller);
  }
  return takings;
}

}  // namespace nanscope::tracking
