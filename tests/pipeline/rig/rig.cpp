#include "pipeline/rig/rig.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>

#include "findings/reporter.h"
#include "interpreter/device.h"
#include "records/writer.h"
#include "support/error.h"

namespace nanscope::pipeline {
namespace {

namespace fs = std::filesystem;

// Not zero, so that a missing offset shows.
constexpr uint32_t kFirstSite = 1000;
constexpr uint32_t kFirstGridId = 7;

}  // namespace

// A cubin, loaded once for all tests.
struct Loaded {
  explicit Loaded(const std::string& path) : image(read(path)), module(device, image), lines(module.cubin()) {}

  static Bytes read(const std::string& path) {
    Bytes image(fs::file_size(path));
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(image.data()), std::ssize(image));
    return image;
  }

  interpreter::Device device;
  Bytes image;
  interpreter::Module module;
  cubin::LineTable lines;
  uint64_t channel = device.allocate(sizeof(records::Channel));
  uint64_t channel_state = device.allocate(sizeof(records::ChannelState));
};

namespace {

Loaded& load(const std::string& cubin) {
  static std::map<std::string, Loaded> loaded;
  const std::string path =
      cubin.ends_with(".cubin") ? cubin : fmt::format("{}/{}.sm_90.cubin", NANSCOPE_TEST_CUBINS, cubin);
  return loaded.try_emplace(path, path).first->second;
}

struct Execution {
  std::vector<Bytes> buffers;
  uint64_t instructions = 0;
};

Execution execute(interpreter::Module& module, const std::string& kernel, const Input& input, bool trace = false) {
  interpreter::Launch launch{.blocks = input.blocks, .threads = input.threads, .trace = trace};
  for (const Bytes& buffer : input.buffers) launch.parameters.push_back(module.device().upload(buffer));
  launch.parameters.insert(launch.parameters.end(), input.scalars.begin(), input.scalars.end());
  Execution execution;
  for (launch.grid_id = kFirstGridId; launch.grid_id < kFirstGridId + input.launches; ++launch.grid_id) {
    execution.instructions += interpreter::launch(module, kernel, launch);
  }
  for (size_t i = 0; i < input.buffers.size(); ++i) {
    const std::span<std::byte> bytes = module.device().bytes(launch.parameters[i], input.buffers[i].size());
    execution.buffers.emplace_back(bytes.begin(), bytes.end());
  }
  return execution;
}

std::vector<records::Event> drain(Loaded& loaded) {
  auto& channel = loaded.device.at<records::Channel>(loaded.channel);
  const uint32_t head = loaded.device.at<records::ChannelState>(loaded.channel_state).head;
  if (channel.lost_events != 0 || channel.lost_counts != 0) throw Error("the twin lost events");
  std::vector<records::Event> events;
  while (channel.tail != head) {
    events.push_back(channel.ring.at(channel.tail % records::kRingEvents));
    if (events.back().sequence != records::seal_of(events.back(), channel.tail))
      throw Error("slot {} was reserved and never filled", channel.tail);
    events.back().sequence = ++channel.tail;
  }
  return events;
}

std::vector<records::Event> completed(const std::vector<records::Event>& events, const records::SiteGroups& groups) {
  std::vector<records::EventRecord> records(events.size());
  std::ranges::transform(events, records.begin(), [](const records::Event& event) {
    return records::EventRecord{.event = event, .launch = event.grid_id};
  });
  groups.complete(records);
  std::vector<records::Event> all(records.size());
  std::ranges::transform(records, all.begin(), &records::EventRecord::event);
  return all;
}

// By counter and launch.
std::map<std::pair<uint32_t, uint32_t>, uint32_t> trails_of(const std::vector<records::Event>& events) {
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> trails;
  for (const records::Event& event : events) {
    if (has_trail(event)) trails[{event.counter, event.grid_id}] |= event.count;
  }
  return trails;
}

findings::Report report_on(const records::KernelRecord& kernel, const std::vector<records::Event>& events,
                           const probes::Options& options, uint32_t launches) {
  Settings settings{.directory = fs::temp_directory_path() / "nanscope-rig-XXXXXX",
                    .checks = {.subnormal = options.subnormals},
                    .probe_none = !options.check_exceptions,
                    .memory = options.memory,
                    .flow = options.flow,
                    .all = true};
  settings.fast = options.chain_ends;
  if (mkdtemp(settings.directory.data()) == nullptr) throw Error("cannot create {}", settings.directory);
  records::Writer writer(settings);
  writer.write(kernel);
  for (uint64_t launch = 1; launch <= launches; ++launch)
    writer.write(records::LaunchRecord{.launch = launch, .time_ns = launch});
  std::vector<records::EventRecord> batch;
  batch.reserve(events.size());
  for (const records::Event& event : events)
    batch.push_back({.event = event, .launch = event.grid_id - kFirstGridId + 1});
  writer.write(batch);
  writer.write(records::CoverageRecord{.launches = launches, .launches_checked = launches});
  writer.write(records::ExitRecord{});

  findings::Reporter reporter(settings.directory, {.all = true});
  reporter.read_to_end();
  findings::Report report = reporter.report();
  fs::remove_all(settings.directory);
  if (!report.gaps.empty()) throw Error("the report has a gap: {}", report.gaps.front());
  return report;
}

}  // namespace

struct Rig::State {
  Loaded* loaded = nullptr;
  std::string kernel;
  probes::Options options;
  records::KernelRecord record;
  std::shared_ptr<const records::SiteGroups> site_groups;
  std::span<std::byte> counters;
  std::unique_ptr<interpreter::Module> twin;
};

Rig::Rig(const std::string& cubin, std::string kernel, probes::Options options)
    : state_(std::make_unique<State>(State{.loaded = &load(cubin), .kernel = std::move(kernel), .options = options})) {
  Loaded& loaded = *state_->loaded;
  const auto id = loaded.module.cubin().find(state_->kernel);
  if (!id) throw Error("{} has no kernel '{}'", cubin, state_->kernel);
  options.verify = true;
  const probes::TwinPlan plan(loaded.module.cubin(), *id, options);
  state_->record = plan.describe(loaded.lines, kFirstSite);
  state_->site_groups = plan.group_sites(state_->record);

  const auto address_of = [&](std::string_view symbol) { return loaded.module.address_of(symbol); };
  const probes::Bindings bindings{.channel = loaded.channel,
                                  .channel_state = loaded.channel_state,
                                  .counters = loaded.device.allocate(plan.counter_bytes()),
                                  .first_site = kFirstSite,
                                  .constant_bank = loaded.module.constant_data(),
                                  .original = {.variable = address_of, .function = address_of},
                                  .site_groups = state_->site_groups};
  state_->counters = loaded.device.bytes(bindings.counters, plan.counter_bytes());
  state_->twin = std::make_unique<interpreter::Module>(loaded.device, plan.build_twin(bindings));
  if (plan.reads_constant_data()) state_->twin->copy_constant_data(loaded.module);
}

Rig::~Rig() = default;

const records::KernelRecord& Rig::record() const { return state_->record; }

const records::SiteGroups* Rig::site_groups() const { return state_->site_groups.get(); }

Outcome Rig::run(const Input& input) {
  Loaded& loaded = *state_->loaded;
  // A twin that failed may have left the channel in any state.
  loaded.device.at<records::Channel>(loaded.channel).tail =
      loaded.device.at<records::ChannelState>(loaded.channel_state).head;
  // Grid numbers start again in each run, so an earlier run's trails would pass for this one's.
  auto& trails = loaded.device.at<records::ChannelState>(loaded.channel_state).trails;
  std::memset(static_cast<void*>(&trails), 0, sizeof trails);
  loaded.device.at<records::ChannelState>(loaded.channel_state).claims = {};
  const records::SiteCounter counter{.count = input.counts_are_spent ? records::kLargestCount : 0, .last_launch = 0};
  for (size_t at = 0; at < state_->counters.size(); at += sizeof counter)
    std::memcpy(&state_->counters[at], &counter, sizeof counter);

  const Execution original = execute(loaded.module, state_->kernel, input);
  Execution twin = execute(*state_->twin, state_->kernel, input, std::getenv("NANSCOPE_TEST_TRACE") != nullptr);
  for (size_t i = 0; i < twin.buffers.size(); ++i) {
    const auto changed = std::ranges::mismatch(twin.buffers[i], original.buffers[i]).in1;
    if (changed == twin.buffers[i].end()) continue;
    throw Error("the twin of {} changes byte {} of buffer {}", state_->kernel, changed - twin.buffers[i].begin(), i);
  }
  Outcome outcome{.buffers = std::move(twin.buffers),
                  .events = drain(loaded),
                  .instructions = twin.instructions,
                  .original_instructions = original.instructions};
  outcome.published = outcome.events.size();
  if (state_->site_groups) outcome.events = completed(outcome.events, *state_->site_groups);
  outcome.report = report_on(state_->record, outcome.events, state_->options, input.launches);
  return outcome;
}

std::vector<std::string> Outcome::alarms() const {
  std::vector<std::string> lines;
  for (const findings::Finding& f : report.findings) {
    if (f.severity == findings::Severity::Note) continue;
    lines.push_back(fmt::format("{} {} {} {} line {}", findings::name_of(f.kind), findings::name_of(f.format),
                                findings::name_of(f.origin), findings::name_of(f.fate), f.place.source.line));
  }
  return lines;
}

std::multiset<uint32_t> Outcome::counters() const {
  std::multiset<uint32_t> seen;
  for (const records::Event& event : events) {
    if (!has_trail(event)) seen.insert(event.counter);
  }
  for (const auto& [end, trail] : trails_of(events)) seen.insert(end.first);
  return seen;
}

bool Outcome::has_trails_of(const Outcome& other) const {
  auto own = trails_of(events);
  return std::ranges::all_of(trails_of(other.events),
                             [&](const auto& end) { return (end.second & ~own[end.first]) == 0; });
}

std::vector<Bytes> run_original(const std::string& cubin, const std::string& kernel, const Input& input) {
  return execute(load(cubin).module, kernel, input).buffers;
}

}  // namespace nanscope::pipeline
