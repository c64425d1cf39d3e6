#include "tracking/launch_flow.h"

#include <algorithm>
#include <utility>

namespace nanscope::tracking {
namespace {

using findings::Fate;

// A mask is often negated, combined or turned into indices before it is used.
constexpr uint8_t kMostAnswerHops = 4;

bool has_root(const std::vector<const Root*>& roots, const Value& value) {
  return std::ranges::count(roots, value.root.get()) > 0;
}

}  // namespace

void LaunchFlow::run(const Launched& launch, std::shared_ptr<const Events> events, const Strands* strands) {
  launch_ = &launch;
  events_ = std::move(events);
  pointers_.resolve(launch, memory_);
  if (strands != nullptr) follow(*strands);
  if (verdicts_.has_roots()) {
    for (size_t load = 0; load < launch.stamp.kernel->footprint().loads.size(); ++load) {
      for (const Pointed& pointed : pointers_.of_load(load)) {
        for (Held& held : pointed.buffer->held) {
          carry(load, pointed, held);
          const Way& latest = held.value.root->latest;
          const bool was_met = latest && latest->stamp.launch == launch.stamp.launch;
          if (was_met || !pointed.buffer->lies_apart(held, pointed.pointer)) read(load, held);
        }
      }
      if (is_blind_load(load)) read_blindly(load);
    }
    pass_answers();
    overwrite();
    for (Placement& placement : placements_) {
      const Value value = placement.held.value;
      if (!memory_.put(*placement.buffer, std::move(placement.held)) && value.doubt == Doubt::Seen)
        lose_track_of(value);
    }
  }
  name_writers();
  if (memory_.is_poisoned()) pointers_.pass_on_gaps();
  placements_.clear();
  stored_roots_.clear();
  events_.reset();
}

void LaunchFlow::follow(const Strands& strands) {
  loads_of_nans_ = 0;
  for (const Strand& strand : strands.strands) {
    if (strand.type == Type::Nan && strand.start != Strand::Start::Birth) loads_of_nans_ |= strand.loads;
  }
  std::vector<Takings> takings;
  std::vector<const Strand*> last;
  for (const Strand& strand : strands.strands) {
    const bool waits = may_read_back(strand);
    takings.push_back(waits ? Takings{} : take_in(strand, takings));
    if (waits) last.push_back(&strand);
    if (!waits) follow(strand, takings.back(), strands);
  }
  for (const Strand* strand : last) {
    const Takings own = read_back(*strand);
    follow(*strand, own.empty() ? take_in(*strand, takings) : own, strands);
  }
}

void LaunchFlow::follow(const Strand& strand, const Takings& takings, const Strands& strands) {
  const bool checks_gradients = launch_->stamp.kernel->purpose() == Purpose::ChecksGradients;
  for (const Taken& taken : takings) {
    const Value& value = taken.value;
    if (checks_gradients) training_.check(value, launch_->stamp);
    if (strand.fate == Fate::Trapped) verdicts_.condemn(value, Outcome::Trapped, launch_->stamp);
    if (strand.fate == Fate::Discarded)
      Verdicts::excuse(value, value.way->before ? Outcome::Masked : Outcome::StayedInKernel, launch_->stamp);
    if (strand.fate != Fate::Stored) continue;
    if (!has_root(stored_roots_, value)) stored_roots_.push_back(value.root.get());
    latest_.at(static_cast<size_t>(value.type)) = {value.root, value.way};
    if (strand.stores == 0) lose_track_of(value);
    for_each_access(strand.stores, [&](size_t number) { store(taken, number, strands); });
  }
  if (strand.fate == Fate::Swallowed && strand.start != Strand::Start::Mask) swallow(strand, takings);
}

void LaunchFlow::store(const Taken& taken, size_t number, const Strands& strands) {
  const std::span<const Pointed> targets = pointers_.of_store(number);
  const bool is_paired = taken.from != nullptr && pointers_.are_paired(taken.load, number);
  const auto is_its = [&](const Pointed& target) { return !is_paired || target.position == taken.from->position; };
  arithmetic::Format format = launch_->stamp.kernel->footprint().stores[number].format.value_or(taken.value.format);

  boost::container::small_vector<const Buffer*, 4> reached;
  for (const Sighting& sighting : strands.sightings) {
    if (!has_access(sighting.store, number) || sighting.type != taken.value.type) continue;
    format = sighting.format;
    const uint64_t address = sighting.address_in(*events_);
    if (address == 0) continue;
    const Pointed* target = pointers_.behind(number, address);
    Buffer* buffer = target != nullptr ? target->buffer : memory_.find(address);
    if (buffer == nullptr || std::ranges::count(reached, buffer) > 0 || (target != nullptr && !is_its(*target)))
      continue;
    reached.push_back(buffer);
    place_seen(taken, *buffer,
               {.value = {.format = format},
                .address = address,
                .pointer = target != nullptr ? target->pointer : 0,
                .is_stray = target == nullptr});
  }
  const bool is_guess = !targets.empty() && is_blind(launch_->stamp.kernel->footprint().stores[number]);
  if (is_guess) note_stray(taken.value);
  // One event stands for all the threads of a launch, whichever pointers they had.
  for (const Pointed& target : targets) {
    if (!is_its(target) || std::ranges::count(reached, target.buffer) > 0) continue;
    if (targets.size() == 1 && reached.empty() && !is_guess) {
      place_seen(taken, *target.buffer, {.value = {.format = format}, .pointer = target.pointer});
    } else {
      Value value = taken.value;
      value.format = format;
      value.doubt = is_paired || is_guess ? Doubt::Carried : Doubt::Gated;
      placements_.push_back({target.buffer, {.value = std::move(value)}});
    }
  }
  if (targets.empty() && reached.empty()) lose_track_of(taken.value);
}

void LaunchFlow::note_stray(const Value& value) {
  strays_.at(static_cast<size_t>(value.type)) = value;
  memory_.last_blind_store = memory_.clock();
}

void LaunchFlow::lose_track_of(const Value& value) {
  note_stray(value);
  if (!training_.is_scaled_overflow(value)) verdicts_.condemn(value, Outcome::Unfollowed);
}

void LaunchFlow::place_seen(const Taken& taken, Buffer& buffer, Held held) {
  held.value = {taken.value.root, taken.value.way, taken.value.type, held.value.format, taken.value.doubt};
  const Value& value = held.value;
  if (pointers_.reads(buffer)) {
    // It updates poison in place, so a search would find none where it was read.
    for (Home& home : value.root->homes) {
      const bool is_here = value.root->is_poison && value.root->clock == memory_.clock() && home.made == buffer.made;
      // With any likelier allocation, the search decides.
      if (is_here && home.address == 0 && &home == &value.root->homes.front()) home.address = held.address;
    }
    const auto was_updated_here = [&](const Held& old) {
      return old.value.root == value.root && old.value.way && old.value.way->stamp.launch != 0 &&
             old.value.way->stamp.caller.place() == launch_->stamp.caller.place() &&
             old.value.way->stamp.kernel == launch_->stamp.kernel;
    };
    held.circulates = std::ranges::any_of(buffer.held, was_updated_here);
    // An optimiser's own temporaries are younger than what it is given.
    if (buffer.made < value.root->clock && training_.is_optimiser(launch_->stamp.caller))
      verdicts_.condemn(value, Outcome::InWeights, launch_->stamp);
  }
  placements_.push_back({&buffer, std::move(held)});
}

void LaunchFlow::swallow(const Strand& strand, const Takings& takings) {
  const KernelFacts& kernel = *launch_->stamp.kernel;
  bool is_tested = kernel.purpose() == Purpose::SkipsNans;
  for_each_access(strand.loads, [&](size_t load) { is_tested |= kernel.footprint().loads[load].is_tested; });
  is_tested &= kernel.purpose() != Purpose::PicksIndex;

  std::vector<Value> values;
  for (const Taken& taken : takings) values.push_back(taken.value);
  for (const Value& value : verdicts_.likeliest(std::move(values))) {
    const Source source = value.root->source;
    const bool was_stored = start_of(value.way).stamp.launch != launch_->stamp.launch;
    const bool is_rubbish = source == Source::Unwritten || source == Source::Unknown;
    const bool is_asked_for = judges_comparisons_ && strand.is_only_compared;
    if (!was_stored && (source == Source::None || strand.start == Strand::Start::Literal || is_asked_for)) {
      verdicts_.condemn(value, Outcome::StayedInKernel);
    } else if (is_tested || (!was_stored && is_rubbish && strand.is_only_compared)) {
      Verdicts::excuse(value, is_tested ? Outcome::Tested : Outcome::Masked, launch_->stamp);
    } else {
      // fmin and fmax are the usual way to skip gaps in data.
      const bool may_be_meant =
          !was_stored || source == Source::Unwritten || (source == Source::Host && strand.is_bounded);
      Verdicts::charge(value, may_be_meant ? Outcome::MayBeSwallowed : Outcome::Swallowed, launch_->stamp);
      for (size_t store = 0; store < kernel.footprint().stores.size() && !strand.is_bounded; ++store) {
        for (const Pointed& target : pointers_.of_store(store))
          placements_.push_back(
              {target.buffer, {.value = {.root = value.root, .type = Type::Answer, .doubt = Doubt::Gated}}});
      }
    }
  }
}

void LaunchFlow::carry(size_t load, const Pointed& from, const Held& held) {
  const Value& value = held.value;
  if (value.type == Type::Answer || (value.doubt == Doubt::Stale && from.buffer->is_slice())) return;
  const auto& stores = launch_->stamp.kernel->footprint().stores;
  for (size_t number = 0; number < stores.size(); ++number) {
    const arithmetic::Footprint::Store& store = stores[number];
    const arithmetic::AccessSet unseen = value.type == Type::Nan ? store.moved : store.infinite;
    if (!has_access(launch_->is_checked ? unseen : store.reach, load)) continue;
    const std::span<const Pointed> targets = pointers_.of_store(number);
    const bool is_paired = pointers_.are_paired(load, number);
    const bool is_sure = has_access(store.direct, load) && (is_paired || targets.size() == 1) &&
                         !from.buffer->lies_apart(held, from.pointer);
    if (!has_access(store.direct, load) && !has_root(stored_roots_, value))
      Verdicts::excuse(value, Outcome::Masked, launch_->stamp);

    Value carried = value;
    carried.format = store.format.value_or(value.format);
    carried.doubt = std::max(value.doubt, is_sure ? Doubt::Carried : Doubt::Gated);
    const Hop::What what = has_access(store.moved, load) && !store.computes ? Hop::What::Copied : Hop::What::Passed;
    if (value.way)
      carried.way = extend(value.way, {.what = what, .basis = Basis::Arguments, .stamp = stamp_of_store(number)});
    for (const Pointed& target : targets) {
      if (!is_paired || target.position == from.position)
        placements_.push_back({target.buffer, {.value = carried, .pointer = target.pointer}});
    }
    const bool is_lost = store.pointers.words.empty() && store.pointers.may_be_elsewhere;
    if (is_lost && carried.way && carried.doubt != Doubt::Stale) note_stray(carried);
  }
}

void LaunchFlow::read(size_t number, Held& held) {
  const KernelFacts& kernel = *launch_->stamp.kernel;
  const Value& value = held.value;
  if (value.type == Type::Answer || kernel.is_opaque()) return;
  const arithmetic::Footprint::Load& load = kernel.footprint().loads[number];
  const auto& stores = kernel.footprint().stores;
  const bool goes_on = std::ranges::any_of(stores, [&](const auto& store) { return has_access(store.reach, number); });
  const bool is_stored = has_root(stored_roots_, value);
  const bool picks_index = kernel.purpose() == Purpose::PicksIndex;
  Root& root = *value.root;

  // A program that only asks whether there is a NaN has not dealt with it yet.
  held.is_read |= goes_on || load.is_ordered || !load.is_tested;
  if (value.doubt == Doubt::Stale) return;
  if (kernel.purpose() == Purpose::ChecksGradients) training_.check(value, launch_->stamp);
  if (load.is_tested && !is_stored && !picks_index) {
    root.is_tested = true;
    Verdicts::excuse(value, Outcome::Tested, launch_->stamp);
  } else if (!is_stored && (value.type == Type::Nan || !goes_on)) {
    const auto moves = [&](const auto& store) { return has_access(store.moved, number); };
    if (std::ranges::none_of(stores, moves)) Verdicts::excuse(value, Outcome::Masked, launch_->stamp);
  }
  if (value.doubt > Doubt::Carried) return;
  if (value.type == Type::Nan) {
    if (picks_index && value.doubt == Doubt::Seen)
      Verdicts::charge(value, root.source == Source::Unwritten ? Outcome::MayBeSwallowed : Outcome::Swallowed,
                       launch_->stamp);
  } else if (root.is_overflow && !root.is_exponential && !is_stored) {
    if (load.is_divisor) Verdicts::charge(value, Outcome::Divisor, launch_->stamp);
    if (load.is_ordered && (!goes_on || picks_index)) Verdicts::charge(value, Outcome::MayBeSwallowed, launch_->stamp);
  }
}

// What it may have moved has no known place, so only the bytes of a later copy can tell.
void LaunchFlow::read_blindly(size_t load) {
  const arithmetic::Footprint& footprint = launch_->stamp.kernel->footprint();
  for (const Type type : {Type::Nan, Type::Infinity}) {
    const auto passes = [&](const auto& store) {
      return has_access(type == Type::Nan ? store.moved : store.infinite, load);
    };
    const auto store = std::ranges::find_if(footprint.stores, passes);
    for (Held* held : within_blind_reach(type)) {
      Value value = held->value;
      if (!value.way || has_root(stored_roots_, value)) continue;
      if (footprint.loads[load].is_tested && held->is_stray) {
        held->is_read = true;
        Verdicts::excuse(value, Outcome::Tested, launch_->stamp);
      }
      if (store == footprint.stores.end()) continue;
      const Stamp stamp = stamp_of_store(static_cast<size_t>(store - footprint.stores.begin()));
      value.way = extend(value.way, {.what = Hop::What::Passed, .basis = Basis::Order, .stamp = stamp});
      note_stray(value);
    }
  }
}

void LaunchFlow::pass_answers() {
  const arithmetic::Footprint& footprint = launch_->stamp.kernel->footprint();
  std::vector<const Root*> nans;
  std::vector<const Held*> answers;
  for (size_t load = 0; load < footprint.loads.size(); ++load) {
    for (const Pointed& pointed : pointers_.of_load(load)) {
      for (const Held& held : pointed.buffer->held) {
        if (held.value.type == Type::Nan) nans.push_back(held.value.root.get());
        if (held.value.type == Type::Answer) answers.push_back(&held);
      }
    }
  }
  for (const Held* answer : answers) {
    if (has_root(nans, answer->value) && !has_root(stored_roots_, answer->value))
      answer->value.root->is_used_as_mask = true;
    for (size_t store = 0; store < footprint.stores.size() && answer->answer_hops < kMostAnswerHops; ++store) {
      for (const Pointed& target : pointers_.of_store(store)) {
        placements_.push_back(
            {target.buffer, {.value = answer->value, .answer_hops = static_cast<uint8_t>(answer->answer_hops + 1)}});
      }
    }
  }
}

// A fault that recurs in launch after launch overwrites its own value. The launch to name is the first.
void LaunchFlow::keep_first_of_run(const Buffer& buffer, const Value& old) {
  for (auto& [target, held] : placements_) {
    Value& value = held.value;
    const bool is_like = value.way && old.way && value.type == old.type && value.root->key == old.root->key &&
                         value.way->signature == old.way->signature;
    if (target != &buffer || !is_like || value.root == old.root || old.root->is_condemned() || old.root->is_skipped)
      continue;
    value.root->is_merged = true;
    value.root = old.root;
    value.way = old.way;
  }
}

// How much of a buffer a kernel writes is not known, so its values only become doubtful.
void LaunchFlow::overwrite() {
  const auto& stores = launch_->stamp.kernel->footprint().stores;
  for (size_t store = 0; store < stores.size(); ++store) {
    if (stores[store].accumulates || is_blind(stores[store])) continue;
    for (const Pointed& target : pointers_.of_store(store)) {
      // Past its last tensor, a list has the pointers of an earlier launch.
      if (stores[store].pointers.is_list && pointers_.reads(*target.buffer)) continue;
      std::erase_if(target.buffer->held, [&](Held& held) {
        Value& value = held.value;
        if ((held.address != 0 && held.address < target.pointer) || target.buffer->lies_apart(held, target.pointer))
          return false;
        if (held.is_exposed && !held.is_read) verdicts_.condemn(value, Outcome::HostVisible);
        if (!held.is_read) Verdicts::excuse(value, Outcome::Overwritten, launch_->stamp);
        if (!held.is_read && value.doubt <= Doubt::Carried) keep_first_of_run(*target.buffer, value);
        held.is_exposed = false;
        const bool was_stale = std::exchange(value.doubt, Doubt::Stale) == Doubt::Stale;
        return value.type == Type::Answer || (was_stale && (target.buffer->is_slice() || value.root->is_skipped));
      });
    }
  }
}

void LaunchFlow::name_writers() {
  using Rank = Suspect::Rank;
  const KernelFacts& kernel = *launch_->stamp.kernel;
  const auto& stores = kernel.footprint().stores;
  for (size_t number = 0; number < stores.size(); ++number) {
    const arithmetic::Footprint::Store& store = stores[number];
    const std::span<const Pointed> targets = pointers_.of_store(number);
    const bool is_elsewhere = targets.empty() && (store.pointers.may_be_elsewhere || launch_->arguments.empty());
    if ((is_elsewhere || is_blind(store)) && store.moved != 0) memory_.last_blind_store = memory_.clock();

    Suspect own;
    if (store.makes_bits || store.supplies || !launch_->is_checked)
      own = {store.makes_bits ? Rank::IntegerCode : Rank::Kernel, stamp_of_store(number)};
    for_each_access(store.moved, [&](size_t load) {
      if (pointers_.are_paired(load, number)) return;
      for (const Pointed& from : pointers_.of_load(load)) {
        const Suspect& earlier = from.buffer->suspect;
        // PyTorch has one kernel for many casts, and most of them only move a NaN.
        const bool is_likelier =
            earlier.rank >= own.rank || (own.rank == Rank::IntegerCode && earlier.rank >= Rank::Copy);
        const bool may_be_index = earlier.rank == Rank::IntegerCode && !has_access(store.direct, load);
        if (earlier.rank > Rank::PartlyUnwritten && is_likelier && !may_be_index) own = from.buffer->moved_suspect();
      }
    });
    for (const Pointed& target : targets) {
      Buffer& buffer = *target.buffer;
      if (!store.accumulates) buffer.suspect.note_write();
      if (buffer.is_slice() && !pointers_.reads(buffer)) buffer.suspect = {};
      if (own.rank >= buffer.suspect.rank && !(kernel.is_opaque() && buffer.is_host_visible)) {
        buffer.suspect = own;
        // A kernel that loads nothing is a fill, which starts at its pointer.
        if (store.supplies && kernel.footprint().loads.empty())
          buffer.suspect.home = buffer.home_of(target.pointer, store.format.value_or(arithmetic::Format::F32));
      }
      buffer.writer = store.computes && launch_->is_checked ? stamp_of_store(number) : Stamp{};
    }
  }
}

}  // namespace nanscope::tracking
