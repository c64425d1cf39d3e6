#include "tools/diff/comparison.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include "report/painter.h"
#include "support/error.h"
#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::diff {
namespace {

enum class Verb : uint8_t { Changed, Moved, Added, Removed };
constexpr auto kVerbs = std::to_array<std::string_view>({"changed", "moved", "added", "removed"});

struct Change {
  Verb verb = Verb::Changed;
  const Fact* before = nullptr;
  const Fact* after = nullptr;

  const Fact& latest() const { return after != nullptr ? *after : *before; }
};

using Side = std::vector<const Fact*>;

// Two builds are often in two folders, so a file goes by its last name.
std::pair<std::string_view, uint64_t> place_of(const Fact& fact) {
  return {std::string_view(fact.file).substr(fact.file.rfind('/') + 1), fact.line};
}

// Takes the facts with equal keys off both sides, two by two and in order.
std::vector<std::pair<const Fact*, const Fact*>> take_pairs(Side& before, Side& after, const auto& key_of) {
  std::multimap<decltype(key_of(*after.front())), const Fact**> waiting;
  for (const Fact*& fact : after) waiting.emplace(key_of(*fact), &fact);
  std::vector<std::pair<const Fact*, const Fact*>> pairs;
  for (const Fact*& fact : before) {
    const auto match = waiting.lower_bound(key_of(*fact));
    if (match == waiting.end() || match->first != key_of(*fact)) continue;
    pairs.emplace_back(std::exchange(fact, nullptr), std::exchange(*match->second, nullptr));
    waiting.erase(match);
  }
  std::erase(before, nullptr);
  std::erase(after, nullptr);
  return pairs;
}

// The facts of one kernel and one subject.
void compare_subject(Side before, Side after, std::vector<Change>& changes) {
  // A build without line information says nothing of where things are.
  const auto has_lines = [](const Side& side) {
    return side.empty() || std::ranges::any_of(side, [](const Fact* fact) { return fact->line != 0; });
  };
  const bool by_line = has_lines(before) && has_lines(after);
  const auto place = [&](const Fact& fact) { return by_line ? place_of(fact) : decltype(place_of(fact)){}; };
  const auto state = [](const Fact& fact) { return std::string_view(fact.state); };
  const auto both = [&](const Fact& fact) { return std::pair(place(fact), state(fact)); };

  // How often the compiler repeated a line is no difference.
  for (Side* side : {&before, &after}) {
    std::ranges::stable_sort(*side, {}, [&](const Fact* fact) { return both(*fact); });
    const auto repeats = std::ranges::unique(*side, {}, [&](const Fact* fact) { return both(*fact); });
    side->erase(repeats.begin(), repeats.end());
  }
  take_pairs(before, after, both);
  for (const auto& [old, now] : take_pairs(before, after, place)) changes.push_back({Verb::Changed, old, now});
  for (const auto& [old, now] : take_pairs(before, after, state)) changes.push_back({Verb::Moved, old, now});
  for (const Fact* old : before) changes.push_back({Verb::Removed, old, nullptr});
  for (const Fact* now : after) changes.push_back({Verb::Added, nullptr, now});
}

std::vector<Change> compare_kernel(const std::array<const std::vector<Fact>*, 2>& sides) {
  std::map<std::string_view, std::array<Side, 2>> subjects;
  for (size_t n = 0; n < sides.size(); ++n) {
    if (sides[n] == nullptr) continue;
    for (const Fact& fact : *sides[n]) subjects[fact.subject][n].push_back(&fact);
  }
  std::vector<Change> changes;
  for (const auto& [subject, facts] : subjects) compare_subject(facts[0], facts[1], changes);
  std::ranges::stable_sort(changes, {}, [](const Change& change) { return place_of(change.latest()); });
  return changes;
}

std::string place_text(const Fact& fact) { return fmt::format("{}:{}", short_path(fact.file), fact.line); }

std::string change_text(const Change& change) {
  const Fact& fact = change.latest();
  std::string text = fact.line == 0 ? fact.subject : fmt::format("{}  {}", place_text(fact), fact.subject);
  if (change.verb == Verb::Changed) {
    text += fmt::format(": {} -> {}", change.before->state, fact.state);
  } else if (!fact.state.empty()) {
    text += ": " + fact.state;
  }
  if (change.verb == Verb::Moved && change.before->line != 0) text += ", from " + place_text(*change.before);
  if (!fact.message.empty()) text += ": " + fact.message;
  return printable(text);
}

bool has_one_architecture(const Facts& facts) {
  return std::ranges::all_of(facts, [&](const auto& entry) { return entry.first.arch == facts.begin()->first.arch; });
}

class Comparer {
 public:
  explicit Comparer(const findings::TextStyle& style) : paint_(style) {}

  // `lists_all` is whether a kernel with no facts has an entry too.
  void add(std::string_view topic, const Facts& before, const Facts& after, bool lists_all) {
    // Two builds for one target each are compared whatever those are.
    const bool by_architecture = !has_one_architecture(before) || !has_one_architecture(after);
    std::map<KernelId, std::array<const std::vector<Fact>*, 2>> kernels;
    for (const auto& [id, facts] : before) kernels[{id.name, by_architecture ? id.arch : ""}][0] = &facts;
    for (const auto& [id, facts] : after) kernels[{id.name, by_architecture ? id.arch : ""}][1] = &facts;

    for (const auto& [id, sides] : kernels) {
      const std::vector<Change> changes = compare_kernel(sides);
      const bool is_lone = lists_all && (sides[0] == nullptr || sides[1] == nullptr);
      if (changes.empty() && !is_lone) continue;
      text_ += fmt::format("{} in {}{}:\n", topic, paint_.bold(short_name(id.name)),
                           id.arch.empty() ? "" : fmt::format(" ({})", printable(id.arch)));
      if (is_lone) add_row(sides[0] == nullptr ? Verb::Added : Verb::Removed, "the kernel");
      for (const Change& change : changes) add_row(change.verb, change_text(change));
    }
  }

  void note(std::string_view text) {
    text_ += fmt::format("{} {}\n", paint_.by(findings::Severity::Warning, "note:"), text);
  }

  Comparison finish() && {
    size_t total = 0;
    std::vector<std::string> parts;
    for (size_t verb = 0; verb < kVerbs.size(); ++verb) {
      total += counts_[verb];
      if (counts_[verb] != 0) parts.push_back(fmt::format("{} {}", grouped(counts_[verb]), kVerbs[verb]));
    }
    text_ +=
        total == 0 ? "no differences\n" : fmt::format("{}: {}\n", counted(total, "difference"), fmt::join(parts, ", "));
    return {total, std::move(text_)};
  }

 private:
  void add_row(Verb verb, std::string_view text) {
    ++counts_.at(static_cast<size_t>(verb));
    text_ += fmt::format("  {:<8} {}\n", kVerbs.at(static_cast<size_t>(verb)), text);
  }

  report::Painter paint_;
  std::string text_;
  std::array<size_t, kVerbs.size()> counts_{};
};

}  // namespace

Comparison compare(const Digest& before, const Digest& after, const findings::TextStyle& style) {
  const bool has_exceptions = before.has_exceptions && after.has_exceptions;
  const bool has_math = before.has_math && after.has_math;
  if (!has_exceptions && !has_math) {
    throw Error("one file is an audit, and the other is a run without one: make that with `nanscope run --audit`");
  }
  Comparer comparer(style);
  if (has_exceptions) comparer.add("exceptions", before.exceptions, after.exceptions, false);
  if (has_math) comparer.add("math", before.math, after.math, true);

  if (before.has_exceptions != after.has_exceptions) comparer.note("only one is a run, so exceptions are not compared");
  if (before.has_math != after.has_math) comparer.note("only one run had --audit, so math is not compared");
  if (!before.complete) comparer.note("the first is incomplete, so what seems added may have been there");
  if (!after.complete) comparer.note("the second is incomplete, so what seems removed may still be there");
  return std::move(comparer).finish();
}

}  // namespace nanscope::diff
