// The half of Tracker that takes values through copies and fills, and judges those that reach the host.
#include <algorithm>
#include <map>
#include <utility>

#include <boost/container_hash/hash.hpp>

#include "arithmetic/semantics.h"
#include "tracking/evidence.h"
#include "tracking/tracker.h"

namespace nanscope::tracking {
namespace {

using arithmetic::Format;

const ByteScan* scan_of(const std::shared_ptr<const Look>& look) {
  return look && look->is_taken() ? &look->scan : nullptr;
}

bool covers(Range range, const Buffer& buffer) {
  return range.address <= buffer.range.address && (buffer.is_slice() || range.end() >= buffer.range.end());
}

bool may_be_in(Range range, const Held& held) { return held.address == 0 || range.contains(held.address); }

Suspect suspect_for(const Uploaded& upload, const Buffer& buffer) {
  const ByteScan* scan = scan_of(upload.look);
  Suspect suspect{scan == nullptr ? Suspect::Rank::UnscannedCopy : Suspect::Rank::Nobody, {upload.caller}};
  // Nearly any data looks like NaNs in a 16-bit format.
  if (scan != nullptr && scan->in(Format::F64)->nans) suspect.formats.add({Format::F64});
  if (scan != nullptr && scan->in(Format::F32)->nans) suspect.formats.add({Format::F32, Format::BF16, Format::F16});
  if (scan == nullptr || suspect.formats.empty()) return suspect;
  suspect.rank = Suspect::Rank::Copy;
  const Format format = scan->in(Format::F64)->nans ? Format::F64 : Format::F32;
  suspect.home = buffer.home_of(upload.range.address + scan->in(format)->nans.value_or(Extent{}).first, format);
  return suspect;
}

// A copy or a fill has brought it this suspect's bytes.
void note_copy_into(Buffer& buffer, Range range, const Suspect& suspect) {
  buffer.writer = {};
  buffer.cover(range);
  buffer.format.reset();
  buffer.suspect.note_write();
  if (covers(range, buffer) || suspect.rank >= buffer.suspect.rank) buffer.suspect = suspect;
}

void add_home(const Value& value, const Buffer& buffer, uint64_t address) {
  constexpr size_t kMostHomes = 4;
  if (!value.way && value.root->homes.size() < kMostHomes)
    value.root->homes.push_back(buffer.home_of(address, value.format));
}

}  // namespace

void Tracker::drop(Buffer& buffer, Range range, Outcome reason, const Stamp& at) {
  const bool is_whole = covers(range, buffer);
  std::erase_if(buffer.held, [&](Held& held) {
    if (!is_whole && !may_be_in(range, held)) return false;
    if (held.is_exposed && !held.is_read) verdicts_.condemn(held.value, Outcome::HostVisible);
    if (!held.is_read) Verdicts::excuse(held.value, reason, at);
    // The address was that of one value. Others may lie in the part that stays.
    const bool was_stale = std::exchange(held.value.doubt, Doubt::Stale) == Doubt::Stale;
    held.address = 0;
    held.is_exposed = false;
    return is_whole || (was_stale && range.address == buffer.range.address);
  });
}

void Tracker::apply(const Uploaded& upload) {
  memory_.find_to_write(upload.range.address);
  const Stamp stamp{.caller = upload.caller};
  for (Buffer* buffer : memory_.overlapping(upload.range)) {
    if (upload.is_dense) drop(*buffer, upload.range, Outcome::Overwritten, stamp);
    note_copy_into(*buffer, upload.is_dense ? upload.range : Range{}, suspect_for(upload, *buffer));
    if (!upload.is_poison) continue;
    buffer->made = memory_.clock();
    buffer->gaps.add({{upload.range, buffer->made, upload.caller.stack}});
  }
  const ByteScan* scan = scan_of(upload.look);
  const std::optional<Format> format = scan != nullptr ? scan->format_of_nans() : std::nullopt;
  if (!format) return;
  const uint64_t address = upload.range.address + scan->in(*format)->nans.value_or(Extent{}).first;
  Buffer* buffer = memory_.find(upload.range.address);
  if (buffer == nullptr || !buffer->is_slice()) buffer = memory_.find(address);
  if (buffer == nullptr) return;
  Value value = value_in(upload);
  value.format = *format;
  add_home(value, *buffer, address);
  memory_.put(*buffer, {.value = std::move(value), .address = address});
}

// The host may have changed the bytes that it sends back, so that link is only as good as one by order.
Value Tracker::value_in(const Uploaded& upload) {
  const Stamp stamp{.caller = upload.caller};
  const auto is_its = [&](const auto& earlier) {
    return earlier.first == Range{upload.host_address, upload.range.size};
  };
  if (const auto earlier = std::ranges::find_if(at_host_, is_its); earlier != at_host_.end()) {
    const Value value = earlier->second;
    at_host_.erase(earlier);
    return {value.root, extend(value.way, {.what = Hop::What::Copied, .basis = Basis::Order, .stamp = stamp})};
  }
  return {verdicts_.begin({.key = boost::hash_value(upload.caller.place()),
                           .clock = memory_.clock(),
                           .source = Source::Host,
                           .source_place = stamp})};
}

void Tracker::apply(const Copied& copy) {
  const Stamp stamp{.caller = copy.caller};
  std::vector<Held> moved;
  Suspect suspect;
  Stamp writer;
  Gaps gaps;
  for (Buffer* buffer : memory_.overlapping(copy.from)) {
    gaps.add(buffer->gaps);
    if (buffer->suspect.rank > std::max(suspect.rank, Suspect::Rank::PartlyUnwritten))
      suspect = buffer->moved_suspect();
    writer = buffer->writer;
    for (Held& held : buffer->held) {
      const bool is_inside = copy.is_dense && copy.from.contains(held.address);
      Held& arrival = moved.emplace_back(Held{.value = held.value, .answer_hops = held.answer_hops});
      if (is_inside) arrival.address = held.address - copy.from.address + copy.to.address;
      if (!is_inside)
        arrival.value.doubt = std::max(held.value.doubt, held.address == 0 ? Doubt::Carried : Doubt::Gated);
      if (held.value.way) {
        arrival.value.way =
            extend(held.value.way,
                   {.what = Hop::What::Copied, .basis = is_inside ? Basis::Address : Basis::Arguments, .stamp = stamp});
      }
      held.is_read = true;
    }
  }
  memory_.find_to_write(copy.to.address);
  for (Buffer* buffer : memory_.overlapping(copy.to)) {
    if (copy.is_dense) drop(*buffer, copy.to, Outcome::Overwritten, stamp);
    note_copy_into(*buffer, copy.is_dense ? copy.to : Range{}, suspect);
    buffer->writer = writer;
    buffer->gaps.add(gaps);
  }
  Buffer* target = memory_.find(copy.to.address);
  for (const Held& held : moved) {
    const bool is_kept = target != nullptr && memory_.put(*target, held);
    if (is_kept && held.address != 0) add_home(held.value, *target, held.address);
    if (!is_kept && held.value.doubt == Doubt::Seen) verdicts_.condemn(held.value, Outcome::Unfollowed, stamp);
  }
}

// Gives those that it condemned.
std::vector<Value> Tracker::reach_host(std::vector<Value> values, Outcome outcome, const Stamp& at) {
  keep_surest(values, Doubt::Stale, [](const Value& value) { return value.doubt; });
  std::vector<Value> condemned;
  for (const Value& value : verdicts_.likeliest(std::move(values))) {
    // Training loops log the norm of gradients that the scaler is about to skip.
    if (training_.is_scaled_overflow(value) || (value.root->is_skipped && value.root->source == Source::Unknown)) {
      Verdicts::charge(value, outcome, at);
    } else {
      verdicts_.condemn(value, outcome, at);
      if (value.way) condemned.push_back(value);
    }
  }
  return condemned;
}

void Tracker::apply(const Downloaded& download) {
  const Stamp stamp{.caller = download.caller};
  const ByteScan* scan = scan_of(download.look);
  const Range on_host{download.host_address, download.range.size};
  at_host_.erase(std::ranges::remove(at_host_, on_host, &std::pair<Range, Value>::first).begin(), at_host_.end());
  for (Buffer* buffer : memory_.overlapping(download.range)) {
    std::array<std::vector<Value>, 2> present;       // NaNs, and infinities.
    std::map<uint64_t, std::vector<Value>> certain;  // Those that were seen at an address, and not overwritten.
    std::vector<Value> possible;
    for (Held& held : buffer->held) {
      Value value = held.value;
      // No kernel has been seen to meet what has no way.
      if (value.type == Type::Answer || (!value.way && buffer->writer.kernel)) continue;
      const bool is_inside = download.range.contains(held.address);
      Presence presence = scan != nullptr ? presence_of(held, *scan, download.range.address) : Presence::Unknown;
      if (presence == Presence::Unknown && value.doubt <= Doubt::Carried && may_be_in(download.range, held))
        presence = Presence::Present;
      held.is_read |= presence != Presence::Unknown;

      if (presence == Presence::Present) {
        if (is_inside && value.doubt == Doubt::Seen) certain[held.address].push_back(value);
        if (held.address != 0) value.doubt = is_inside ? Doubt::Seen : Doubt::Gated;
        present.at(static_cast<size_t>(value.type)).push_back(std::move(value));
      } else if (presence == Presence::Absent) {
        const bool is_padding = value.doubt == Doubt::Seen && !is_inside;
        const Outcome reason = value.doubt == Doubt::Stale ? Outcome::Overwritten : Outcome::Masked;
        value.root->is_padding |= is_padding;
        Verdicts::excuse(value, is_padding ? Outcome::Padding : reason, stamp);
      } else if (value.doubt <= (presence == Presence::MaybeMask ? Doubt::Gated : Doubt::Carried)) {
        possible.push_back(std::move(value));
      }
    }
    const auto is_likely = [](const Value& value) { return value.doubt <= Doubt::Gated; };
    if (present.front().empty()) judge_poison(*buffer, download);
    if (scan != nullptr && present.front().empty()) explain(*buffer, download, Type::Nan);
    if (scan != nullptr && std::ranges::none_of(present.back(), is_likely)) explain(*buffer, download, Type::Infinity);
    for (auto& [address, values] : certain) reach_host(std::move(values), Outcome::ReachedHost, stamp);
    const std::vector<Value> nans = reach_host(std::move(present.front()), Outcome::ReachedHost, stamp);
    if (!nans.empty() && on_host.address != 0) at_host_.push_front({on_host, nans.front()});
    reach_host(std::move(present.back()), Outcome::ReachedHost, stamp);
    reach_host(std::move(possible), Outcome::MayHaveReachedHost, stamp);
  }
}

// For bytes that no value in their buffer accounts for.
void Tracker::explain(const Buffer& buffer, const Downloaded& download, Type type) {
  const ByteScan& scan = download.look->scan;
  const auto is_found = [&](Format format) {
    const Reading* reading = scan.in(format);
    return reading != nullptr && !reading->is_odd && (type == Type::Nan ? reading->nans : reading->positive_infinities);
  };
  const Stamp stamp{.caller = download.caller};
  std::optional<Value> stray = flow_.strays().at(static_cast<size_t>(type));
  if (stray && !stray->root->is_skipped && memory_.last_blind_store >= buffer.made &&
      (is_found(stray->format) || (type == Type::Nan && scan.format_of_nans()))) {
    stray->way = extend(stray->way, {.what = Hop::What::Copied, .basis = Basis::Order, .stamp = stamp});
    reach_host({std::move(*stray)}, Outcome::ReachedHost, stamp);
    return;
  }

  const Stamp& writer = buffer.writer;
  const auto* store = writer.kernel ? &writer.kernel->footprint().stores[writer.store] : nullptr;
  if (store == nullptr || !store->format || !is_found(*store->format)) return;
  const Way way = unseen_start(writer);
  Root root{.key = way->place, .unseen_format = *store->format};
  if (type == Type::Infinity) {
    // A mask gives no event, and nor does the sum that it makes infinite. But a program wants no loss of +inf.
    if (download.range.size * 8 != static_cast<uint64_t>(arithmetic::bits_of(*store->format))) return;
    root.unseen_class = records::ExceptionClass::Infinity;
  } else {
    // No site sees what an atomic sum adds to.
    if (!store->accumulates) return;
    root.source = buffer.suspect.rank == Suspect::Rank::Nobody ? Source::Unknown : buffer.suspect.source();
    root.source_place = buffer.suspect.stamp;
    root.homes = {buffer.moved_suspect().home};
  }
  verdicts_.condemn(Value{verdicts_.begin(std::move(root)), way, type}, Outcome::ReachedHost, stamp);
}

}  // namespace nanscope::tracking
