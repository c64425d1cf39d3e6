#include "runtime/events/collector.h"

#include <pthread.h>

#include <atomic>
#include <exception>
#include <optional>
#include <utility>

#include "runtime/extension.h"
#include "support/threads.h"

namespace nanscope::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollInterval = 2ms;
// The first coverage records are written at once, so a short program that crashes leaves exact figures. Later ones
// wait for a fraction of the run so far.
constexpr uint64_t kPromptCoverageRecords = 32;
constexpr int kCoverageFraction = 32;
constexpr size_t kMostProblems = 64;

uint32_t load(uint32_t& shared) { return std::atomic_ref(shared).load(std::memory_order_acquire); }
bool take_flag(uint32_t& shared) {
  if (load(shared) == 0) return false;
  std::atomic_ref(shared).store(0, std::memory_order_release);
  return true;
}

std::optional<records::Event> read_slot(records::Channel& channel, uint32_t position) {
  records::Event& slot = channel.ring[position % records::kRingEvents];
  const uint32_t seal = load(slot.sequence);
  if ((seal & records::kLapMask) != records::lap_of(position)) return std::nullopt;
  records::Event event = slot;
  event.sequence = position + 1;
  return seal == records::seal_of(event, position) ? std::optional(event) : std::nullopt;
}

}  // namespace

Collector::Collector(records::Writer& writer, const Coverage& coverage)
    : writer_(writer), coverage_(coverage), thread_(start_without_signals([this] { run(); })) {}

Collector::~Collector() {
  try {
    finish();
  } catch (const std::exception&) {  // The missing ExitRecord tells the report.
  }
}

void Collector::add(std::shared_ptr<Feed> feed) {
  const std::scoped_lock lock(mutex_);
  feeds_.push_back(std::move(feed));
}

void Collector::add(Extension& extension) {
  const std::scoped_lock lock(mutex_);
  extensions_.push_back(&extension);
}

void Collector::add(tracking::Journal& journal) {
  const std::scoped_lock lock(mutex_);
  journal_ = &journal;
}

Flood& Collector::add_flood() {
  const std::scoped_lock lock(floods_mutex_);
  return floods_.emplace_back();
}

void Collector::add(std::shared_ptr<const records::SiteGroups> groups) {
  const std::scoped_lock lock(floods_mutex_);
  const uint32_t first_site = groups->first_site();
  site_groups_.emplace(first_site, std::move(groups));
}

void Collector::remove(const Feed& feed) {
  const std::scoped_lock lock(mutex_);
  collect_locked();
  std::erase_if(feeds_, [&](const std::shared_ptr<Feed>& other) { return other.get() == &feed; });
}

void Collector::collect() {
  const std::scoped_lock lock(mutex_);
  collect_locked();
}

void Collector::settle() {
  const std::scoped_lock lock(mutex_);
  collect_locked();
  if (!finished_) write(filter_.settle());
}

std::optional<Coverage::Counts> Collector::flush() {
  const std::scoped_lock lock(mutex_);
  if (finished_) return std::nullopt;
  for (const std::shared_ptr<Feed>& feed : feeds_) drain(*feed);
  write(filter_.flush());
  const Coverage::Counts counts = coverage_.counts();
  if (counts.sites != flushed_.sites || counts.unchecked_entries != flushed_.unchecked_entries) {
    writer_.write(coverage_.totals());
  }
  return flushed_ = counts;
}

void Collector::start_over() {
  const std::scoped_lock lock(mutex_);
  if (finished_) return;
  write(std::exchange(filter_, {}).finish());
  const std::scoped_lock problems_lock(problems_mutex_);
  problems_.clear();
}

void Collector::report(records::Problem problem, const std::string& message) {
  const std::scoped_lock lock(problems_mutex_);
  std::set<std::string>& written = problems_[problem];  // Many notices must not hide a loss.
  if (written.size() < kMostProblems && written.insert(message).second) {
    writer_.write(records::ProblemRecord{.problem = problem, .message = message});
  }
}

std::vector<records::ProblemRecord> Collector::problems() const {
  const std::scoped_lock lock(problems_mutex_);
  std::vector<records::ProblemRecord> all;
  for (const auto& [problem, messages] : problems_) {
    for (const std::string& message : messages) all.push_back({problem, message});
  }
  return all;
}

void Collector::finish() {
  {
    const std::scoped_lock lock(mutex_);
    if (finished_) return;
    collect_locked();
    finished_ = true;
  }
  finishing_.notify_one();
  thread_.join();
  write(filter_.finish());
  for (Extension* extension : extensions_) extension->finish();
  writer_.write(coverage_.totals());
  writer_.write(records::ExitRecord{.time_ns = records::now_ns()});
}

void Collector::run() {
  pthread_setname_np(pthread_self(), "nanscope");
  std::unique_lock lock(mutex_);
  while (!finished_) {
    bool busy = false;
    try {
      busy = collect_locked();
    } catch (const std::exception& error) {
      report(records::Problem::Other, std::string("cannot collect events: ") + error.what());
    }
    // A flood gets shorter pauses, but still some: other threads need the lock too.
    finishing_.wait_for(lock, busy ? Clock::duration(kPollInterval) / 16 : kPollInterval);
  }
}

bool Collector::collect_locked() {
  if (finished_) return false;
  bool busy = false;
  for (const std::shared_ptr<Feed>& feed : feeds_) busy |= drain(*feed);
  for (Extension* extension : extensions_) busy |= extension->collect();
  if (Clock::now() >= coverage_due_) write_coverage_if_changed();
  return busy;
}

bool Collector::drain(Feed& feed) {
  records::Channel& channel = feed.channel();
  arrivals_.clear();
  std::optional<Launch> launch;
  uint32_t launch_epoch = 0;
  const records::SiteGroups* groups = nullptr;
  uint32_t tail = channel.tail;
  const bool skips_holes = feed.has_holes.exchange(false);
  for (uint32_t taken = 0; taken < records::kRingEvents; ++taken, ++tail) {
    const std::optional<records::Event> whole = read_slot(channel, tail);
    if (!whole && skips_holes) continue;
    if (!whole) break;
    const records::Event& event = *whole;
    if (!launch || launch->grid_id != event.grid_id || launch_epoch != event.epoch) {
      launch = feed.launches.find(event.grid_id, event.epoch).value_or(Launch{.grid_id = event.grid_id});
      launch_epoch = event.epoch;
      groups = has_floods() ? groups_near(event) : nullptr;
      if (launch->number != 0 && !launch->left_out) alerts_.add(launch->first_site);
    }
    if (launch->left_out) continue;
    if (launch->flood != nullptr && launch->flood->note(event, launch->first_site, launch->number)) has_floods_ = true;
    const bool is_in_group = groups != nullptr && groups->group_of(event);
    arrivals_.push_back({event, *launch, is_in_group ? groups->shared_counter(event) : std::nullopt, is_in_group});
  }
  if (take_flag(channel.lost_events)) {
    report(records::Problem::LostEvents, "the device found exceptions faster than they could be collected");
  }
  if (take_flag(channel.lost_counts)) {
    report(records::Problem::LostCounts, "the device counted exceptions faster than they could be collected");
  }
  if (tail == channel.tail) return false;
  std::atomic_ref(channel.tail).store(tail, std::memory_order_release);
  event_count_ += arrivals_.size();
  const uint64_t now = records::now_ns();
  write(filter_.take(arrivals_, now));
  for (const Arrival& arrival : arrivals_) {
    if (journal_ != nullptr) journal_->add(records::EventRecord{arrival.event, arrival.launch.number, now});
  }
  return true;
}

// Those of the event's twin, or else of an earlier one, which have none of its sites.
const records::SiteGroups* Collector::groups_near(const records::Event& event) {
  const std::scoped_lock lock(floods_mutex_);
  const auto after = site_groups_.upper_bound(event.counter / records::kExceptionClasses);
  return after != site_groups_.begin() ? std::prev(after)->second.get() : nullptr;
}

void Collector::complete_groups(std::vector<records::EventRecord>& events) {
  std::set<const records::SiteGroups*> concerned;
  for (const records::EventRecord& record : events) concerned.insert(groups_near(record.event));
  concerned.erase(nullptr);
  for (const records::SiteGroups* groups : concerned) groups->complete(events);
}

void Collector::write(News news) {
  if (news.events.empty()) return;
  // A report that stops at this finding should not count fewer launches than it names.
  write_coverage_if_changed();
  for (const Launch& launch : news.launches) {
    writer_.write(
        records::LaunchRecord{.launch = launch.number, .time_ns = launch.time_ns, .context = launch.caller.context()});
  }
  complete_groups(news.events);
  writer_.write(news.events);
}

void Collector::write_coverage_if_changed() {
  const records::CoverageRecord totals = coverage_.totals();
  const bool changed = std::exchange(launches_written_, totals.launches) != totals.launches;
  if (changed) {
    writer_.write(totals);
    ++coverage_records_;
  }
  if (coverage_records_ >= kPromptCoverageRecords) {
    const Clock::time_point now = Clock::now();
    coverage_due_ = now + (now - start_) / kCoverageFraction;
  }
}

}  // namespace nanscope::runtime
