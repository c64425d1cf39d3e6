#include "findings/outcomes.h"

#include <array>

#include <fmt/ranges.h>

#include "support/phrases.h"

namespace nanscope::findings {
namespace {

struct Meaning {
  Outcome outcome;
  std::string_view name;
  std::optional<Severity> severity;
  Step::What step;
  std::string_view words;
};

constexpr auto kMeanings = [] {
  using enum Outcome;
  using enum Severity;
  using What = Step::What;
  return std::to_array<Meaning>({
      {Undecided, "undecided", Error, What::Left, "still unread in memory when the process last waited for the device"},
      {StayedInKernel, "", std::nullopt, What::Gone, ""},
      {LastSeen, "", std::nullopt, What::LastSeen, ""},
      {Freed, "freed", Note, What::Gone, "freed, and the program went on"},
      {Overwritten, "overwritten", Note, What::Gone, "overwritten"},
      {Masked, "masked", Note, What::Gone, "masked"},
      {Padding, "padding", Note, What::Gone, "not in the part that the host read"},
      {Tested, "tested", Note, What::Gone, "tested for"},
      {Skipped, "skipped", Note, What::Skipped, "caught by the loss scaler"},
      {MayBeSwallowed, "swallowed", Warning, What::Swallowed, "swallowed"},
      {MayHaveReachedHost, "reached_host", Warning, What::ReachedHost, "may have reached the host"},
      {Unfollowed, "unfollowed", Error, What::Left, "not followed further, so nothing shows that it is harmless"},
      {Left, "left", Error, What::Left, "left in memory"},
      {AtDeath, "undecided", Error, What::Left, "in memory when a kernel died"},
      {Swallowed, "swallowed", Error, What::Swallowed, "swallowed"},
      {Divisor, "swallowed", Error, What::Swallowed, "became a divisor, which gives 0"},
      {Trapped, "trapped", Error, What::Trapped, "a kernel tested it and died"},
      {MadeScalerSkip, "made_scaler_skip", Error, What::Skipped,
       "made the loss scaler skip a step, though no smaller scale can help"},
      {ScaleCollapsed, "scale_collapsed", Error, What::Skipped,
       "still made the loss scaler skip when the scale had fallen to 1"},
      {InWeights, "in_weights", Error, What::Left, "written into the weights or the optimiser's state"},
      {HostVisible, "reached_host", Error, What::ReachedHost, "left in memory that the host reads in place"},
      {ReachedHost, "reached_host", Error, What::ReachedHost, "reached the host"},
  });
}();

constexpr bool lists_every_outcome() {
  for (size_t i = 0; i < kMeanings.size(); ++i) {
    if (static_cast<size_t>(kMeanings.at(i).outcome) != i) return false;
  }
  return kMeanings.back().outcome == Outcome::ReachedHost;
}
static_assert(lists_every_outcome());

const Meaning& meaning_of(Outcome outcome) { return kMeanings.at(static_cast<size_t>(outcome)); }

}  // namespace

std::optional<Severity> severity_of(Outcome outcome) { return meaning_of(outcome).severity; }

std::string_view name_of(Outcome outcome) { return meaning_of(outcome).name; }

std::string_view source_words(const Source& source) {
  if (source.element.is_shared) return "the block had not written the shared memory that it read";
  if (source.what == records::Source::Unwritten && source.place.source.file.empty()) return "nobody wrote this memory";
  constexpr auto kWords = std::to_array<std::string_view>({"", "stored by a kernel", "sent by the host",
                                                           "nobody wrote this memory, which was allocated",
                                                           "stored on another rank", "unknown"});
  return kWords.at(static_cast<size_t>(source.what));
}

namespace {

std::string place_in_memory(const Source& source) {
  const Element& element = source.element;
  if (element.shape) {
    const std::string index = element.index ? fmt::format("[{}]", fmt::join(*element.index, ", ")) : "";
    const std::string shape = fmt::format("of shape ({})", fmt::join(*element.shape, ", "));
    if (!element.tensor.empty()) return fmt::format("{}{}, {}", element.tensor, index, shape);
    return element.index ? fmt::format("element {} of a tensor {}", index, shape) : "a tensor " + shape;
  }
  const bool is_allocation_news = !element.allocation.file.empty() && element.allocation != source.place.source;
  if (!element.offset && !is_allocation_news) return "";
  const std::string allocation =
      is_allocation_news ? fmt::format("the {} allocated at {}:{}", counted(element.allocation_bytes, "byte"),
                                       short_path(element.allocation.file), element.allocation.line)
                         : "its allocation";
  return element.offset ? fmt::format("element {} of {}", grouped(*element.offset), allocation) : "in " + allocation;
}

}  // namespace

// Which unwritten element a kernel read is not known, only where they begin.
std::string element_words(const Source& source) {
  const bool is_gap = source.what == records::Source::Unwritten && source.element.offset;
  return (is_gap ? "first at " : "") + place_in_memory(source);
}

std::string step_words(const Finding& finding) {
  if (!finding.step) return "";
  const std::string first = "step " + grouped(*finding.step);
  return finding.last_step > *finding.step
             ? fmt::format("{}, and again up to step {}", first, grouped(finding.last_step))
             : first;
}

std::optional<Step> last_step_for(Outcome outcome) {
  const Meaning& meaning = meaning_of(outcome);
  if (meaning.words.empty()) return std::nullopt;
  return Step{.what = meaning.step, .text = std::string(meaning.words)};
}

}  // namespace nanscope::findings
