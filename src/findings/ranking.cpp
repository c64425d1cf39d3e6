#include "findings/ranking.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

namespace nanscope::findings {
namespace {

// One overflow can turn into NaN in every kernel after it. The first few say all there is to say.
constexpr size_t kMostConsequences = 2;

// The root, and the consequences that are findings too: the earliest of the worst.
std::vector<bool> listed_findings(const Story& story) {
  std::vector<size_t> order(story.findings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order.begin() + 1, order.end(), std::greater{},
                           [&](size_t i) { return story.findings[i].severity; });
  std::vector<bool> listed(order.size());
  for (size_t i = 0; i < std::min(order.size(), 1 + kMostConsequences); ++i) listed[order[i]] = true;
  return listed;
}

std::optional<Class> needs_of(const Evidence& evidence) {
  const LaunchFinding& c = *evidence.finding;
  if (c.kind != Kind::Nan) return std::nullopt;
  if (c.from_infinity) return Class::Infinity;
  // Under --fast, a NaN that seems to be born may as well have been loaded.
  const bool is_loaded =
      !c.exact || (c.origin == Origin::Loaded && evidence.site().source != arithmetic::Source::Literal);
  return is_loaded ? std::optional(Class::Nan) : std::nullopt;
}

class StoryTeller {
 public:
  StoryTeller(const History& history, const Telling& telling, Symbolizer& symbolizer)
      : history_(history), telling_(telling), describer_(history, symbolizer) {}

  Stories run() && {
    drafts_ = find_drafts(history_, telling_.settings.checks, telling_.goes_on,
                          [this](const Evidence& evidence) { return is_covered(evidence); });
    for (const FindingDraft& draft : drafts_) findings_.push_back(describer_.describe(draft, is_shown(draft.evidence)));
    std::map<size_t, std::vector<size_t>> consequences;
    for (size_t i = 0; i < drafts_.size(); ++i) {
      if (drafts_[i].is_replaced) continue;
      if (drafts_[i].is_suppressed) {
        result_.suppressed += findings_[i].severity == Severity::Note ? 0 : 1;
      } else if (const size_t root = root_of(i); root == i) {
        consequences.try_emplace(i);
      } else {
        consequences[root].push_back(i);
      }
    }
    for (auto& [root, others] : consequences) {
      std::ranges::sort(others, {}, [&](size_t i) { return drafts_[i].order; });
      result_.stories.push_back(tell(root, others));
    }
    return std::move(result_);
  }

 private:
  bool is_shown(const Evidence& evidence) const {
    return telling_.settings.all || evidence.severity() != Severity::Note;
  }

  bool is_covered(const Evidence& evidence) {
    if (telling_.suppressions.empty() || !is_shown(evidence)) return false;
    const auto [entry, is_new] =
        covered_.try_emplace({&evidence.kernel(), evidence.event().counter, history_.context_of(*evidence.launch)});
    if (is_new) entry->second = telling_.suppressions.cover(describer_.describe({.evidence = evidence}, true));
    return entry->second;
  }

  size_t root_of(size_t i) const {
    for (auto cause = drafts_[i].cause; cause && !drafts_[*cause].is_suppressed; cause = drafts_[i].cause) i = *cause;
    return i;
  }

  // Unless the root's own way has told of it.
  void add_consequence(size_t i, std::vector<Step>& steps) {
    const Finding& later = findings_[i];
    const Evidence& evidence = drafts_[i].evidence;
    const auto is_it = [&](const Step& step) {
      return step.what == Step::What::Became && step.place.kernel == later.place.kernel &&
             step.place.source == later.place.source;
    };
    if (evidence.way != nullptr && std::ranges::any_of(steps, is_it)) return;
    const bool is_inferred = drafts_[i].cause_is_inferred;
    steps.push_back({.what = Step::What::Became,
                     .text = later.message,
                     .inferred = is_inferred,
                     .place = later.place,
                     .basis = is_inferred ? std::optional(Basis::Order) : std::nullopt});
    if (later.fate != Fate::Became) steps.insert(steps.end(), later.steps.begin(), later.steps.end());
    if (evidence.way != nullptr)
      std::ranges::move(describer_.way_after(evidence, is_shown(evidence)), std::back_inserter(steps));
  }

  Story tell(size_t root, const std::vector<size_t>& others) {
    const Launch& start = *drafts_[root].start;
    Story story{.severity = findings_[root].severity,
                .time = drafts_[root].time,
                .order = drafts_[root].order,
                .start = {start.number, history_.launched_ns(start), start.changed_ns},
                .needs = needs_of(drafts_[root].evidence)};
    Finding first = std::move(findings_[root]);
    first.story = first.id;
    first.follows_by_inference = false;
    if (telling_.settings.flow) first.flow = describer_.flow(*drafts_[root].evidence.launch);
    const Evidence& evidence = drafts_[root].evidence;
    std::vector<Step> way =
        evidence.way != nullptr ? describer_.way_after(evidence, is_shown(evidence)) : std::vector<Step>{};
    if (!others.empty() || std::ranges::count(way, Step::What::Became, &Step::what) > 0) {
      std::erase_if(first.steps, [](const Step& step) { return step.what == Step::What::Became; });
      if (first.kind == Kind::Subnormal) first.fate = Fate::Became;
    }

    std::optional<Evidence> last_seen = drafts_[root].last_seen;
    first.steps.insert(first.steps.end(), way.begin(), way.end());
    story.reaches_host = first.outcome && is_at_host(*first.outcome);
    for (const size_t i : others) {
      add_consequence(i, first.steps);
      story.severity = std::max(story.severity, findings_[i].severity);
      story.reaches_host |= is_at_host(findings_[i].outcome.value_or(Outcome::Left));
      const auto& seen = drafts_[i].last_seen;
      if (seen && (!last_seen || seen->launch->number > last_seen->launch->number)) last_seen = seen;
    }
    uint64_t last_told = evidence.launch->number;
    for (const Step& step : first.steps) last_told = std::max(last_told, step.place.launch);
    if (last_seen && last_seen->launch->number > last_told) {
      first.steps.push_back(describer_.last_seen(*last_seen));
    }

    story.findings.push_back(std::move(first));
    for (const size_t i : others) {
      findings_[i].story = story.findings.front().id;
      story.findings.push_back(std::move(findings_[i]));
    }
    return story;
  }

  const History& history_;
  const Telling& telling_;
  Describer describer_;
  std::vector<FindingDraft> drafts_;
  std::vector<Finding> findings_;
  std::map<std::tuple<const Kernel*, uint32_t, const records::LaunchContext*>, bool> covered_;
  Stories result_;
};

// The checks for exceptions see some losses too, and one fault is one finding. A loss takes the place of a clipping
// cast's infinity, and gives way to a subnormal, which is exact.
bool prevails(Finding& loss, std::vector<Story>& stories) {
  const auto starts_there = [&](const Story& story) {
    const Finding& root = story.findings.front();
    return root.format == loss.format && root.place.source == loss.place.source &&
           (!root.place.source.file.empty() || root.place.kernel == loss.place.kernel);
  };
  std::erase_if(stories, [&](const Story& story) {
    if (loss.kind != Kind::Saturation || !story.findings.front().clips || !starts_there(story)) return false;
    if (story.severity > loss.severity) loss.loss.value().excuse.clear();
    loss.severity = std::max(loss.severity, story.severity);
    return true;
  });
  return loss.kind != Kind::Underflow || std::ranges::none_of(stories, [&](const Story& story) {
           return story.findings.front().kind == Kind::Subnormal && story.severity >= loss.severity &&
                  starts_there(story);
         });
}

}  // namespace

Stories tell_stories(const History& history, const Telling& telling, Symbolizer& symbolizer) {
  return StoryTeller(history, telling, symbolizer).run();
}

void add_tools_findings(const Sections& sections, const History& history, const Telling& telling, Stories& told) {
  for (const auto& section : sections) {
    for (Finding& finding : section->findings(history.process().record)) {
      if (const auto* steps = finding.loss ? history.steps_of(finding.place.launch, 0) : nullptr)
        finding.step = finding.last_step = steps->step;
      if (finding.loss && !prevails(finding, told.stories)) continue;
      if (telling.suppressions.cover(finding)) {
        told.suppressed += finding.severity == Severity::Note ? 0 : 1;
        continue;
      }
      finding.story = finding.id;
      told.stories.push_back({.severity = finding.severity,
                              .time = finding.changed_ns,
                              .start = {.launch = finding.place.launch, .seen_ns = finding.changed_ns},
                              .findings = {std::move(finding)}});
    }
  }
}

void rank_stories(std::vector<Story> stories, bool all, Report& report) {
  // The clocks of two hosts cannot be compared, but the launch numbers of two ranks can.
  const auto is_elsewhere = [&](const Process& p) { return p.record.host != report.processes.front().record.host; };
  const bool has_one_clock = std::ranges::none_of(report.processes, is_elsewhere);
  const auto when = [&](const Story& s) {
    const std::optional<Loss>& loss = s.findings.front().loss;
    return std::tuple(!s.reaches_host, loss.has_value(), loss ? -loss->rank() : 0, has_one_clock ? 0 : s.start.launch,
                      s.time, s.order);
  };
  std::ranges::stable_sort(stories, [&](const Story& a, const Story& b) {
    return a.severity != b.severity ? a.severity > b.severity : when(a) < when(b);
  });
  for (Story& story : stories) {
    const std::vector<bool> listed = all ? std::vector(story.findings.size(), true) : listed_findings(story);
    for (size_t i = 0; i < listed.size(); ++i) {
      (listed[i] ? report.findings : report.further).push_back(std::move(story.findings[i]));
    }
  }
}

}  // namespace nanscope::findings
