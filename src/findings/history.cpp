#include "findings/history.h"

#include <algorithm>
#include <type_traits>

namespace nanscope::findings {
namespace {

// How many repeats keep their own operands. A launch older than these is not likely to publish more.
constexpr size_t kRecentRepeats = 4096;
constexpr size_t kMostProblems = 100;
constexpr uint32_t kStandInSite = ~0U;  // In the place of its kernel's first site.

auto find_counter(auto& events, uint32_t counter) {
  return std::ranges::lower_bound(events, counter, {}, &records::Event::counter);
}

}  // namespace

const records::Event& Launch::event(uint32_t index) const {
  const records::Event& typical = pattern->events[index];
  const auto found = find_counter(own, typical.counter);
  return found == own.end() ? typical : *found;
}

const records::ProcessRecord* History::identify() {
  if (!is_identified_) {
    if (auto record = reader_.next()) {
      is_identified_ = true;
      add(std::move(*record));
    }
  }
  return is_identified_ ? &process_.record : nullptr;
}

bool History::read(uint64_t most_events) {
  const uint64_t start = events_;
  bool at_end = identify() == nullptr;
  try {
    while (!at_end && events_ - start < most_events) {
      auto record = reader_.next();
      at_end = !record;
      if (record) add(std::move(*record));
    }
  } catch (...) {
    analyse_stale_launches();  // What came before the damage still counts.
    throw;
  }
  analyse_stale_launches();
  return at_end;
}

void History::forget() {
  stale_.clear();
  repeats_.clear();
  launches_.clear();
  launch_records_.clear();
  patterns_.clear();
  problems_.clear();
  ways_.clear();
  stand_ins_.clear();
  has_news_ = false;
}

void History::add(records::Record record) {
  std::visit(
      [this]<class T>(T& value) {
        if constexpr (std::is_same_v<T, records::ProcessRecord>) {
          process_.record = std::move(value);
        } else if constexpr (std::is_same_v<T, records::DeviceRecord>) {
          process_.devices.push_back(std::move(value));
        } else if constexpr (std::is_same_v<T, records::KernelEntry>) {
          if (value.site_count > 0) kernels_.try_emplace(value.first_site, KernelSlot{value, nullptr});
        } else if constexpr (std::is_same_v<T, records::LaunchRecord> || std::is_same_v<T, records::WayRecord>) {
          add(std::move(value));
        } else if constexpr (std::is_same_v<T, records::ProgressRecord>) {
          has_news_ |= !progress_ || progress_->open_ways != value.open_ways || progress_->last_late != value.last_late;
          progress_ = std::move(value);
        } else if constexpr (std::is_same_v<T, records::StepsRecord>) {
          for (const auto& entry : value.entries) steps_[{entry.launch, entry.counter}] = entry;
        } else if constexpr (std::is_same_v<T, records::ElementRecord>) {
          elements_[value.value] = value;
        } else if constexpr (std::is_same_v<T, records::CoverageRecord>) {
          coverage_ = std::move(value);
        } else if constexpr (std::is_same_v<T, records::ProblemRecord>) {
          add(std::move(value));
        } else if constexpr (std::is_same_v<T, records::ExtraRecord>) {
          ++events_;
          extras_.push_back(std::move(value));
        } else if constexpr (std::is_same_v<T, records::ExitRecord>) {
          has_news_ = process_.exited = true;
        } else {
          for (const records::EventRecord& event : value) add(event);
        }
      },
      record);
}

void History::add(records::LaunchRecord launch) {
  const uint64_t number = launch.launch;
  launch_records_[number] = std::move(launch);
  for (auto at = launches_.lower_bound({number, 0}); at != launches_.end() && at->second.number == number; ++at) {
    if (at->second.pattern) note_caller(at->second);
  }
}

void History::note_caller(const Launch& launch) {
  has_news_ |= launch.pattern->callers.insert(context_of(launch)).second;
}

void History::add(records::ProblemRecord problem) {
  const auto is_same_kind = [&](const records::ProblemRecord& known) { return known.problem == problem.problem; };
  const auto is_same = [&](const auto& known) { return is_same_kind(known) && known.message == problem.message; };
  const bool has_room = problems_.size() < kMostProblems || std::ranges::none_of(problems_, is_same_kind);
  if (has_room && std::ranges::none_of(problems_, is_same)) problems_.push_back(std::move(problem));
}

void History::add(records::WayRecord way) {
  has_news_ = true;
  if (way.hops.front().counter == records::Hop::kUnseen) add_stand_in(way);
  ways_.push_back(std::move(way));
}

void History::add_stand_in(const records::WayRecord& way) {
  const records::Hop& start = way.hops.front();
  Launch& launch = launches_[{start.launch, kStandInSite}];
  if (launch.kernel != nullptr) return;
  const records::SiteRecord site{.format = way.unseen_format, .word = way.store_word, .offset = way.store_offset};
  const bool is_nan = way.unseen_class == records::ExceptionClass::Nan;
  const LaunchFinding finding{
      .kind = is_nan ? Kind::Nan : Kind::Inf,
      .origin = is_nan && way.source_place.launch != start.launch ? Origin::Loaded : Origin::Born,
      .fate = Fate::Stored,
      .severity = Severity::Error,
      .end = 0,
      .meets_memory = true,
      .is_unseen = true};
  launch = {.number = start.launch,
            .kernel = &stand_ins_.emplace_back(
                records::KernelRecord{.name = start.kernel, .sm = way.sm, .sites = {site}, .stacks = {start.stack}}),
            .pattern = std::make_shared<Pattern>(
                Pattern{.events = {{.counter = static_cast<uint32_t>(way.unseen_class)}}, .findings = {finding}})};
  launch.first_ns = launch.changed_ns = newest_event_ns_;
  launch_records_.try_emplace(start.launch, records::LaunchRecord{.launch = start.launch, .context = start.context});
}

std::vector<const records::WayRecord*> History::ways(bool with_open) const {
  std::vector<const records::WayRecord*> current;
  for (const records::WayRecord& way : ways_) {
    const bool is_open = with_open && progress_ && std::ranges::count(progress_->open_ways, way.number) > 0;
    if (way.number == 0 || is_open) current.push_back(&way);
  }
  return current;
}

const Launch* History::launch_of(const records::Hop& hop) const {
  const bool is_seen = hop.counter != records::Hop::kUnseen;
  const auto after = kernels_.upper_bound(hop.counter / records::kExceptionClasses);
  if (is_seen ? after == kernels_.begin() : hop.what != records::Hop::What::Start) return nullptr;
  const auto found = launches_.find({hop.launch, is_seen ? std::prev(after)->first : kStandInSite});
  return found != launches_.end() && found->second.pattern ? &found->second : nullptr;
}

const records::StepsRecord::Entry* History::steps_of(uint64_t launch, uint32_t counter) const {
  auto found = steps_.find({launch, counter});
  if (found == steps_.end()) found = steps_.lower_bound({launch, 0});
  return found != steps_.end() && found->second.launch == launch ? &found->second : nullptr;
}

const records::ElementRecord* History::element_of(const records::WayRecord& way) const {
  const auto found = elements_.find(way.value);
  return found != elements_.end() ? &found->second : nullptr;
}

bool History::is_followed(const Launch& launch) const {
  if (!progress_) return false;
  const bool is_late = progress_->first_late <= launch.number && launch.number <= progress_->last_late;
  return launch.number <= progress_->through && !is_late;
}

Kernel* History::kernel_of(uint32_t site) {
  const auto after = kernels_.upper_bound(site);
  if (after == kernels_.begin()) return nullptr;
  KernelSlot& slot = std::prev(after)->second;
  if (site - slot.entry.first_site >= slot.entry.site_count) return nullptr;
  if (!slot.kernel) slot.kernel = std::make_unique<Kernel>(reader_.load(slot.entry));
  return slot.kernel.get();
}

void History::add(const records::EventRecord& record) {
  ++events_;
  newest_event_ns_ = std::max(newest_event_ns_, record.time_ns);
  const records::Event& event = record.event;
  Kernel* kernel = kernel_of(event.counter / records::kExceptionClasses);
  if (kernel == nullptr) {
    add(records::ProblemRecord{records::Problem::LostEvents, "some events name a kernel that was not recorded"});
    return;
  }
  if (!has_trail(event)) kernel->count(event.counter) = std::max(kernel->count(event.counter), event.count);

  const uint64_t number = record.launch == 0 ? kUnknownLaunch : record.launch;
  Launch& launch = launches_[{number, kernel->record.first_site}];
  if (launch.kernel == nullptr) launch = {.number = number, .kernel = kernel, .first_ns = record.time_ns};
  if (launch.own.empty() && launch.pattern) {
    launch.own = launch.pattern->events;
    std::ranges::sort(launch.own, {}, &records::Event::counter);
  }
  const auto known = find_counter(launch.own, event.counter);
  if (known == launch.own.end() || known->counter != event.counter) {
    launch.own.insert(known, event);
  } else if ((trail_of(event) & ~trail_of(*known)) != 0) {
    known->count = merged_count(*known, event);
  } else {
    return;
  }
  launch.changed_ns = record.time_ns;
  if (!std::exchange(launch.is_stale, true)) stale_.push_back(&launch);
}

void History::analyse_stale_launches() {
  std::ranges::sort(stale_, {}, &Launch::number);
  for (Launch* launch : stale_) {
    analyse(*launch);
    note_caller(*launch);
  }
  stale_.clear();
  for (; repeats_.size() > kRecentRepeats; repeats_.pop_front()) {
    LaunchEvents().swap(repeats_.front()->own);
  }
}

void History::analyse(Launch& launch) {
  launch.is_stale = false;
  const auto signatures = [&](const LaunchEvents& events) {
    std::vector<Signature> all;
    all.reserve(events.size());
    for (const records::Event& event : events) all.push_back(signature_of(*launch.kernel, event));
    std::ranges::sort(all);
    return all;
  };
  // A pattern that was only this launch's half-way state is of no more use.
  if (launch.pattern.use_count() == 1) patterns_.erase(signatures(launch.pattern->events));

  std::weak_ptr<const Pattern>& known = patterns_[signatures(launch.own)];
  if ((launch.pattern = known.lock())) {
    repeats_.push_back(&launch);
    return;
  }
  Pattern pattern{.events = launch.own};
  std::ranges::stable_sort(pattern.events, {}, &records::Event::sequence);
  pattern.findings = analyse_launch(*launch.kernel, pattern.events);
  known = launch.pattern = std::make_shared<Pattern>(std::move(pattern));
}

const records::LaunchContext* History::context_of(const Launch& launch) const {
  const auto found = launch_records_.find(launch.number);
  return found == launch_records_.end() ? nullptr : found->second.context.get();
}

uint64_t History::launched_ns(const Launch& launch) const {
  const auto found = launch_records_.find(launch.number);
  return found == launch_records_.end() ? 0 : found->second.time_ns;
}

}  // namespace nanscope::findings
