#include "findings/across_ranks.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include <boost/container_hash/hash.hpp>

namespace nanscope::findings {
namespace {

// A note on one rank must not lend its rank to an error on another.
uint64_t key_of(const Finding& finding) { return boost::hash_value(std::pair(finding.likeness, finding.severity)); }

bool stores(const Story& story, Class type) {
  return std::ranges::any_of(story.findings, [&](const Finding& f) {
    const bool fits = type == Class::Nan ? f.kind == Kind::Nan : f.kind == Kind::Inf || f.kind == Kind::Div0;
    // We may not have seen a collective read it.
    const bool went_unread = f.outcome == Outcome::Freed || f.outcome == Outcome::Overwritten;
    return fits && f.fate == Fate::Stored && (f.severity == Severity::Error || went_unread);
  });
}

class Merger {
 public:
  Merger(std::vector<Story> stories, const Job& job, const std::vector<Process>& processes)
      : stories_(std::move(stories)), job_(job), processes_(processes), causes_(stories_.size()) {
    // Ranks run the same program, so launch numbers are a clock that all hosts share.
    std::ranges::stable_sort(stories_, {}, [&](const Story& s) { return std::pair(s.start.launch, process(s).rank); });
    std::iota(causes_.begin(), causes_.end(), 0);
  }

  std::vector<Story> run() && {
    link();
    std::map<uint64_t, std::vector<size_t>> groups;
    for (size_t i = 0; i < stories_.size(); ++i) groups[key_of(stories_[root_of(i)].findings.front())].push_back(i);
    std::vector<Story> merged;
    for (const auto& [key, members] : groups) merged.push_back(merge(key, members));
    return merged;
  }

 private:
  const Process& process(const Story& story) const { return processes_[story.findings.front().process]; }

  size_t root_of(size_t i) const {
    while (causes_[i] != i) i = causes_[i];
    return i;
  }

  // The stories that put such a value in memory: those that made it, and then those that only found it.
  std::vector<size_t> senders_of(Class type) const {
    std::vector<size_t> senders;
    for (size_t i = 0; i < stories_.size(); ++i) {
      if (stores(stories_[i], type)) senders.push_back(i);
    }
    std::ranges::stable_partition(senders, [&](size_t i) { return stories_[i].needs != Class::Nan; });
    std::ranges::stable_partition(senders, [&](size_t i) { return stories_[i].severity == Severity::Error; });
    return senders;
  }

  void link() {
    const std::vector<size_t> nans = senders_of(Class::Nan);
    const std::vector<size_t> infinities = senders_of(Class::Infinity);
    for (size_t i = 0; i < stories_.size(); ++i) {
      const auto needs = stories_[i].needs;
      if (!needs || stories_[i].severity == Severity::Note) continue;
      // Summing infinities gives NaN, also where we cannot see it.
      if (needs != Class::Nan || !follow(i, nans)) follow(i, infinities);
    }
    link_echoes();
  }

  // An all-reduce on the host gives a rank its own NaN back, at the line where the others receive it.
  void link_echoes() {
    std::map<std::pair<uint64_t, size_t>, size_t> senders;  // By what was received, and the process that sent it.
    for (size_t i = 0; i < stories_.size(); ++i) {
      const size_t root = root_of(i);
      if (root != i)
        senders.try_emplace({key_of(stories_[i].findings.front()), stories_[root].findings.front().process}, root);
    }
    for (size_t i = 0; i < stories_.size(); ++i) {
      const Finding& taken = stories_[i].findings.front();
      const auto sender = senders.find({key_of(taken), taken.process});
      if (causes_[i] != i || taken.origin != Origin::Loaded || sender == senders.end()) continue;
      if (stories_[sender->second].start.launch >= stories_[i].start.launch) continue;
      causes_[i] = sender->second;
      echoes_.insert(i);
    }
  }

  bool follow(size_t receiver, const std::vector<size_t>& senders) {
    const auto sender = std::ranges::find_if(
        senders, [&](size_t i) { return may_follow(stories_[receiver], stories_[i]) && root_of(i) != receiver; });
    if (sender != senders.end()) causes_[receiver] = *sender;
    return sender != senders.end();
  }

  bool may_follow(const Story& receiver, const Story& sender) const {
    const Finding& taken = receiver.findings.front();
    const Finding& given = sender.findings.front();
    if (taken.process == given.process || taken.likeness == given.likeness) return false;
    const bool is_one_clock = process(receiver).record.host == process(sender).record.host;
    const bool is_earlier_by_clock = receiver.start.seen_ns < sender.start.launched_ns;
    // Neither clocks nor launch numbers can be trusted between hosts, so it takes both to rule a link out.
    if (is_earlier_by_clock && (is_one_clock || receiver.start.launch < sender.start.launch)) return false;
    // Of two ranks that both only found a NaN, one must be seen to have had it first.
    return sender.needs != Class::Nan || sender.start.launch < receiver.start.launch ||
           (is_one_clock && sender.start.seen_ns < receiver.start.launched_ns);
  }

  void absorb(Finding& folded, const Finding& finding) const {
    folded.count += finding.count;
    folded.count_is_lower_bound |= finding.count_is_lower_bound;
    folded.changed_ns = std::max(folded.changed_ns, finding.changed_ns);
    add_occurrence(folded, finding);
  }

  void add_occurrence(Finding& folded, const Finding& finding) const {
    folded.occurrences.push_back({finding.process, finding.place.launch, finding.count});
    folded.ranks.push_back(processes_[finding.process].rank.value_or(0));
  }

  // The earliest root speaks for the story, and the earliest of each consequence for that consequence.
  Story merge(uint64_t key, std::vector<size_t> members) {
    std::ranges::stable_partition(members, [&](size_t i) { return causes_[i] == i; });
    const Story& first = stories_[members.front()];
    Story story{.severity = first.severity, .time = first.time, .order = first.order, .start = first.start};
    const uint64_t story_id = boost::hash_value(std::pair(job_.id, key));

    std::map<size_t, Place> origins;
    for (const size_t i : members) origins[i] = stories_[i].findings.front().place;
    std::map<uint64_t, size_t> positions;
    for (const size_t i : members) {
      story.severity = std::max(story.severity, stories_[i].severity);
      story.reaches_host |= stories_[i].reaches_host;
      for (Finding& finding : stories_[i].findings) {
        const bool was_root = &finding == stories_[i].findings.data();
        const bool is_root = was_root && causes_[i] == i;
        if (was_root && echoes_.contains(i)) continue;
        finding.id = is_root ? story_id : boost::hash_value(std::pair(story_id, key_of(finding)));
        finding.story = story_id;
        if (was_root && !is_root) mark_as_received(finding, stories_[root_of(i)], origins[root_of(i)]);
        const auto [position, is_new] = positions.try_emplace(finding.id, story.findings.size());
        if (is_new) {
          story.findings.push_back(std::move(finding));
          add_occurrence(story.findings.back(), story.findings.back());
        } else {
          absorb(story.findings[position->second], finding);
        }
      }
    }
    for (Finding& finding : story.findings) {
      std::ranges::sort(finding.occurrences, {}, &Occurrence::process);
      std::ranges::sort(finding.ranks);
      finding.ranks.erase(std::ranges::unique(finding.ranks).begin(), finding.ranks.end());
    }
    Finding& root = story.findings.front();
    if (root.severity == Severity::Note && root.outcome && story.severity != Severity::Note) {
      root.severity = story.severity;
      root.outcome.reset();
      std::erase_if(root.steps, [](const Step& step) { return step.what == Step::What::Gone; });
    }
    for (const Finding& later : story.findings) {
      if (later.process != root.process) root.steps.push_back(step_for(later));
    }
    warn_of_unseen_ranks(root, first);
    return story;
  }

  void mark_as_received(Finding& finding, const Story& origin, const Place& place) const {
    if (finding.source) finding.source = {records::Source::Rank, Basis::Order, place};
    finding.follows_by_inference = true;
    finding.hint =
        "rank " + process(origin).record.rank + " had stored a NaN or an infinity: this is probably that value";
  }

  static Step step_for(const Finding& later) {
    const bool is_load = later.origin == Origin::Loaded;
    return {.what = is_load ? Step::What::Received : Step::What::Became,
            .text = is_load ? "received" : later.message,
            .inferred = later.follows_by_inference,
            .place = later.place,
            .ranks = later.ranks,
            .basis = later.follows_by_inference ? std::optional(Basis::Order) : std::nullopt};
  }

  void warn_of_unseen_ranks(Finding& root, const Story& story) const {
    const bool has_all = job_.world_size == 0 ? job_.ranks.size() > 1 : job_.ranks.size() >= job_.world_size;
    const bool is_known = root.source && root.source->what == records::Source::Launch;
    if (story.needs == Class::Nan && !has_all && !is_known) {
      root.hint =
          "another rank may have sent it: keep all ranks' records with --out DIR, and see `nanscope report DIR`";
    }
  }

  std::vector<Story> stories_;
  const Job& job_;
  const std::vector<Process>& processes_;
  std::vector<size_t> causes_;  // Its own index, for a story that follows from none.
  std::set<size_t> echoes_;
};

}  // namespace

std::vector<Story> merge_ranks(std::vector<Story> stories, const Job& job, const std::vector<Process>& processes) {
  return Merger(std::move(stories), job, processes).run();
}

}  // namespace nanscope::findings
