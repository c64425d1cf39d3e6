#include "tools/repeat/section.h"

#include <algorithm>
#include <array>

#include <boost/container_hash/hash.hpp>
#include <nlohmann/json.hpp>

#include "findings/describe.h"
#include "findings/outcomes.h"

#include "support/names.h"
#include "support/phrases.h"
#include "support/printable.h"

namespace nanscope::repeat {
namespace {

using findings::Finding;
using findings::Severity;

constexpr size_t kMostNamed = 10;

struct Meaning {
  std::string_view name;
  std::string_view message;
  std::string_view hint;
};

// In the order of Cause::What.
constexpr auto kMeanings = std::to_array<Meaning>({
    {"race", "equal inputs gave unequal results",
     "threads may race here: look for a missing barrier, a missing wait between streams, or slots taken from a "
     "counter"},
    {"atomics", "atomic sums came in another order",
     "sum in a fixed order. In PyTorch, try torch.use_deterministic_algorithms(True)"},
    {"unwritten", "the results depend on memory that nobody wrote", "`nanscope run --poison` names the allocation"},
    {"input", "the host sent other bytes",
     "seed every generator, NumPy's and Python's too, and fix the order of the data"},
    {"input", "the host gave this launch other arguments", "if it draws random numbers, set their seed"},
    {"unknown", "the results differ after this launch, which could not be compared", ""},
});

std::string name_of(const PlaceRecord& place) {
  constexpr auto kCopies = std::to_array<std::string_view>(
      {"", "a copy to the device", "a copy to the host", "a copy on the device", "a fill"});
  return place.kernel.empty() ? std::string(kCopies.at(static_cast<size_t>(place.what)))
                              : bare_name(short_name(demangle(place.kernel)));
}

class RepeatSection final : public findings::Section {
 public:
  explicit RepeatSection(Verdict verdict) : verdict_(std::move(verdict)) {
    for (const Comparison& process : verdict_.processes) {
      compared_ += process.compared;
      for (const auto& [kernel, launches] : process.not_compared) not_compared_[demangle(kernel)] += launches;
    }
  }

  void add(const records::ProcessRecord& /*process*/, const records::ExtraRecord& /*record*/) override {}

  std::vector<Finding> findings(const records::ProcessRecord& process) const override {
    std::vector<Finding> all;
    for (const Comparison& one : verdict_.processes) {
      if (one.process.pid != process.pid || one.process.start_ns != process.start_ns) continue;
      if (one.cause) all.push_back(describe_result(*one.cause, one.reached_host.get()));
      if (one.have_parted()) all.push_back(describe_parting(one));
      for (const Cause& cause : one.harmless) {
        all.push_back(describe(cause));
        all.back().message += one.have_parted() ? ", before the runs parted" : ", which did not reach the host";
        all.back().hint.clear();
      }
    }
    for (size_t number = 0; number < all.size(); ++number)
      all[number].id = boost::hash_value(std::pair(DigestsRecord::kKind, number));
    return all;
  }

  std::string text(const findings::TextStyle& /*style*/) const override {
    const std::string launches = counted(compared_, "launch", "launches");
    std::string text = fmt::format("nanscope: {} runs agree: compared {}\n", verdict_.runs, launches);
    if (!verdict_.agree()) {
      text = fmt::format("nanscope: the runs {}: compared {} up to there\n",
                         verdict_.differ() ? "do not agree" : "could not be compared to their end", launches);
    }
    size_t named = 0;
    for (const auto& [kernel, count] : not_compared_) {
      if (++named > kMostNamed) return text + fmt::format("  ... and {} more\n", not_compared_.size() - kMostNamed);
      text += fmt::format("  not compared: {} of {}\n", counted(count, "launch", "launches"),
                          printable(short_name(kernel)));
    }
    return text;
  }

  void add_to(nlohmann::ordered_json& report) const override {
    auto rest = nlohmann::ordered_json::array();
    for (const auto& [kernel, count] : not_compared_) rest.push_back({{"kernel", kernel}, {"launches", count}});
    report["repeat"] = {{"runs", verdict_.runs},
                        {"agree", verdict_.agree()},
                        {"launches_compared", compared_},
                        {"not_compared", std::move(rest)}};
  }

 private:
  Finding at(const PlaceRecord& place, uint64_t launch, const SourceStack& store = {}) const {
    Finding finding = findings::finding_at(place.kernel, launch, place.context, symbolizer_, store);
    finding.kind = findings::Kind::Differs;
    finding.fate = findings::Fate::Stored;
    finding.likeness = boost::hash_value(std::tuple(finding.kind, place.kernel, finding.place.source.line));
    return finding;
  }

  Finding describe(const Cause& cause) const {
    const Meaning& meaning = kMeanings.at(static_cast<size_t>(cause.what));
    Finding finding = at(*cause.place, cause.launch, cause.store);
    finding.cause = meaning.name;
    finding.message = meaning.message;
    finding.hint = meaning.hint;
    return finding;
  }

  Finding describe_result(const Cause& cause, const PlaceRecord* copy) const {
    Finding finding = describe(cause);
    finding.severity = Severity::Error;
    finding.outcome = copy != nullptr ? findings::Outcome::ReachedHost : findings::Outcome::HostVisible;
    finding.steps = {findings::last_step_for(*finding.outcome).value()};
    if (copy != nullptr) finding.steps.front().place = at(*copy, 0).place;
    return finding;
  }

  Finding describe_parting(const Comparison& one) const {
    const Operation& shown = one.only_in_first ? *one.only_in_first : one.only_in_second.value();
    const auto words = [](const std::optional<Operation>& next) {
      return next ? "goes on with " + name_of(*next->place) : "ends";
    };
    Finding finding = at(*shown.place, shown.digest.launch);
    finding.severity = Severity::Error;
    finding.cause = "input";
    finding.message = fmt::format("the runs part here: the first {}, and the other {}", words(one.only_in_first),
                                  words(one.only_in_second));
    finding.hint =
        "the host chose other work. Libraries that pick kernels by timing them do so, as with cudnn.benchmark";
    return finding;
  }

  Verdict verdict_;
  uint64_t compared_ = 0;
  std::map<std::string, uint64_t> not_compared_;
  mutable findings::Symbolizer symbolizer_;
};

}  // namespace

bool Verdict::differ() const {
  return std::ranges::any_of(processes, [](const Comparison& one) { return one.cause || one.have_parted(); });
}

Verdict compare_runs(const std::string& first, const std::string& second) {
  std::vector<DigestReader> own = open_run(first);
  std::vector<DigestReader> other = open_run(second);
  Verdict verdict{.runs = 2};
  if (own.size() != other.size()) {
    verdict.gaps.push_back(fmt::format("the first run has {} that used the GPU, and the other {}",
                                       counted(own.size(), "process", "processes"), other.size()));
  }
  for (size_t number = 0; number < std::min(own.size(), other.size()); ++number) {
    Comparison& one = verdict.processes.emplace_back(
        compare([&] { return own[number].next(); }, [&] { return other[number].next(); }));
    one.process = own[number].process();
    const bool is_cut =
        (!one.only_in_first && !own[number].has_exited()) || (!one.only_in_second && !other[number].has_exited());
    if (one.cause || !is_cut) continue;
    one.only_in_first = one.only_in_second = std::nullopt;
    verdict.gaps.emplace_back(
        "a run did not exit cleanly or its file is cut short, so its last launches were not compared");
  }
  return verdict;
}

std::shared_ptr<findings::Section> make_section(Verdict verdict) {
  return std::make_shared<RepeatSection>(std::move(verdict));
}

}  // namespace nanscope::repeat
