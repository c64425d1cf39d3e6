#include "findings/describe.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "findings/fast_chain.h"
#include "findings/flow_walk.h"
#include "findings/messages.h"
#include "findings/source/frames.h"
#include "sass/instruction.h"
#include "support/error.h"
#include "support/names.h"
#include "support/phrases.h"

namespace nanscope::findings {
namespace {

using arithmetic::Role;

std::string instruction_text(const Kernel& kernel, const records::SiteRecord& site) {
  try {
    return sass::to_string(sass::decode(site.word, kernel.record.sm), kernel.record.sm, site.offset);
  } catch (const Error&) {  // A later release may have written the file.
    return fmt::format("{:#018x}{:016x}", site.word.high, site.word.low);
  }
}

Frame to_frame(const cubin::SourceFrame& frame) {
  return {.file = frame.file, .line = frame.line, .function = demangle(frame.function)};
}

Frame best_source(const cubin::SourceFrame* device, arithmetic::Operation operation,
                  const records::LaunchContext& context) {
  if (device != nullptr && is_users_source(device->file)) return to_frame(*device);
  if (const Frame* host = users_frame(context, operation)) return *host;
  // A script that came from -c or from a terminal is the user's, if nothing else is.
  for (const Stack* stack : {&context.forward_stack, &context.capture_stack, &context.stack}) {
    const auto typed =
        std::ranges::find_if(*stack, [](const Frame& f) { return f.file == "<string>" || f.file == "<stdin>"; });
    if (typed != stack->end()) return *typed;
  }
  return device == nullptr ? Frame{} : to_frame(*device);
}

Frame best_source(const Kernel& kernel, uint32_t site, const records::LaunchContext& context) {
  return best_source(device_line(kernel.record, site), kernel.record.sites[site].operation, context);
}

Place place_of(const Launch& launch, const records::Event& event, const records::LaunchContext& context) {
  const Kernel& kernel = *launch.kernel;
  return {.kernel = kernel.name,
          .launch = launch.number == kUnknownLaunch ? 0 : launch.number,
          .offset = kernel.site(event).offset,
          .instruction = instruction_text(kernel, kernel.site(event)),
          .framework_operator = context.framework_operator,
          .source = best_source(kernel, kernel.site_number(event), context),
          .module_path = context.module_path};
}

std::array<uint32_t, 3> thread_of(const records::Event& event) {
  constexpr uint32_t kXs = 1U << 16U;
  constexpr uint32_t kYs = 1U << 10U;
  return {event.thread % kXs, event.thread / kXs % kYs, event.thread / kXs / kYs};
}

// The halves of a packed instruction, and the accumulators of a matrix multiply, share their executions.
void count_executions(const FindingDraft& draft, Finding& finding) {
  std::map<std::tuple<const Kernel*, uint32_t, uint32_t>, uint32_t> by_instruction;
  for (const auto& [kernel, counter] : draft.counters) {
    const records::SiteRecord& site = kernel->site({.counter = counter});
    uint32_t& count = by_instruction[{kernel, site.function, site.offset}];
    count = std::max({count, kernel->count(counter), 1U});
    finding.count_is_lower_bound |= kernel->is_flooded({.counter = counter});
  }
  for (const auto& [instruction, count] : by_instruction) {
    finding.count += count;
    finding.count_is_lower_bound |= count >= records::kExactCounts;
  }
}

void add_chain(const Evidence& evidence, const records::LaunchContext& context, Finding& finding) {
  finding.exact = false;
  std::set<std::pair<uint32_t, arithmetic::Operation>> asked;
  for (const uint32_t site : chain_of(evidence.kernel(), evidence.event())) {
    if (!asked.emplace(evidence.kernel().lines[site], evidence.kernel().record.sites[site].operation).second) continue;
    const Frame source = best_source(evidence.kernel(), site, context);
    if (!source.file.empty() && std::ranges::count(finding.chain, source) == 0) finding.chain.push_back(source);
  }
  if (!finding.chain.empty()) finding.place.source = finding.chain.front();
}

FlowStep flow_step(const records::SiteRecord& site, const records::Event& event) {
  FlowStep step;
  const Scalars arguments = arguments_of(site, event);
  for (const Scalar& argument : arguments) step.operands.push_back(argument.type);
  const records::ExceptionClass exception_class = exception_class_of(event);
  const bool ends =
      site.role == Role::Swallow || (site.role == Role::Flow && exception_class == records::ExceptionClass::Pole);
  const Class type = class_of(exception_class);
  const std::optional<Scalar> result = result_of(site, event);

  if (site.role == Role::Store) {
    step.what = "stored";
  } else if (site.operation == arithmetic::Operation::Compare) {
    step.what = "compared";
  } else if (site.role == Role::Entry) {
    step.what = "enters";
  } else {
    step.what = ends ? "disappears" : std::ranges::count(step.operands, type) > 0 ? "propagates" : "appears";
    step.result = result ? name_of(result->type) : ends ? "finite" : name_of(type);
  }
  return step;
}

records::LaunchContext with_names(records::LaunchContext context, std::string_view kernel, Symbolizer& symbolizer) {
  for (Stack* stack : {&context.stack, &context.forward_stack, &context.capture_stack}) {
    *stack = symbolizer.resolve(*stack);
  }
  // nvcc gives the host function that launches a kernel the kernel's own name and line.
  for (Stack* stack : {&context.stack, &context.capture_stack}) {
    if (!stack->empty() && stack->front().function == kernel) stack->erase(stack->begin());
  }
  return context;
}

void add_context(records::LaunchContext context, Finding& finding) {
  if (const Frame* library = library_frame(context)) finding.library_frame = *library;
  finding.host_stack = std::move(context.stack);
  finding.forward_stack = std::move(context.forward_stack);
  finding.capture_stack = std::move(context.capture_stack);
  finding.regions = std::move(context.regions);
}

Place place_in(const records::LaunchContext& context, const std::vector<cubin::SourceFrame>& in_kernel, Place place) {
  place.framework_operator = context.framework_operator;
  place.module_path = context.module_path;
  place.source = best_source(best_frame(in_kernel), arithmetic::Operation::Other, context);
  // A tensor's allocation knows only its innermost line, which may be a library's.
  if (place.source.file.empty() && context.stack.size() == 1) place.source = context.stack.front();
  return place;
}

}  // namespace

Finding finding_at(const std::string& kernel, uint64_t launch, const records::LaunchContext& recorded,
                   Symbolizer& symbolizer, const std::vector<cubin::SourceFrame>& in_kernel) {
  const std::string name = kernel.empty() ? "" : demangle(kernel);
  records::LaunchContext context = with_names(recorded, name, symbolizer);
  Finding finding{.place = place_in(context, in_kernel, {.kernel = name, .launch = launch}), .is_seen = false};
  for (const cubin::SourceFrame& frame : in_kernel) finding.device_stack.push_back(to_frame(frame));
  add_context(std::move(context), finding);
  return finding;
}

records::LaunchContext Describer::context_of(const Launch& launch, bool shown) {
  return resolved(history_.context_of(launch), launch.kernel->name, shown);
}

records::LaunchContext Describer::resolved(const records::LaunchContext* recorded, std::string_view kernel,
                                           bool shown) {
  if (recorded == nullptr) return {};
  return shown ? with_names(*recorded, kernel, symbolizer_) : *recorded;
}

std::vector<Step> Describer::fate_of(const Evidence& evidence, const records::LaunchContext& context) const {
  const LaunchFinding& c = *evidence.finding;
  if (c.fate == Fate::Discarded || (c.exact && c.end == c.start)) return {};
  Step step{.place = place_of(*evidence.launch, evidence.launch->event(c.end.value_or(c.start)), context)};
  if (!c.end) {
    step.text = c.kind == Kind::Subnormal ? "it, or a result made from it, is stored" : "stored to global memory";
    step.inferred = true;
    step.place.instruction.clear();
  } else if (c.fate == Fate::Stored) {
    step.text = "stored to global memory";
  } else if (c.fate == Fate::Trapped) {
    step.what = Step::What::Trapped;
    step.text = "the kernel tested it and died, in an assertion or a trap";
  } else if (c.fate == Fate::Swallowed) {
    step.what = Step::What::Swallowed;
    step.text = swallowing_words(evidence.kernel().site(evidence.launch->event(*c.end)));
  } else {
    const LaunchFindings& findings = evidence.launch->pattern->findings;
    step.what = Step::What::Became;
    step.text = message_for({evidence.launch, &*std::ranges::find(findings, *c.end, &LaunchFinding::start)});
  }
  return {step};
}

Finding Describer::describe(const FindingDraft& draft, bool shown) {
  const Evidence& evidence = draft.evidence;
  const LaunchFinding& c = *evidence.finding;
  const records::Event& event = evidence.event();
  records::LaunchContext context = context_of(*evidence.launch, shown);

  Finding finding{.id = draft.id,
                  .likeness = draft.likeness,
                  .severity = evidence.severity(),
                  .kind = c.kind,
                  .origin = c.origin,
                  .fate = c.fate,
                  .format = evidence.site().format,
                  .message = message_for(evidence),
                  .hint = hint_for(evidence, context.framework_operator),
                  .routine = routine_of(evidence.site()),
                  .place = place_of(*evidence.launch, event, context),
                  .block = {event.block_x, event.block_y, event.block_z},
                  .thread = thread_of(event),
                  .operands = arguments_of(evidence.site(), event),
                  .changed_ns = evidence.launch->changed_ns,
                  .steps = fate_of(evidence, context)};
  finding.is_seen = !c.is_unseen;
  finding.clips = c.kind == Kind::Inf && evidence.site().saturates && evidence.site().role == Role::Birth;
  // Under --fast, the launch that began it may lie before the one that showed it exactly.
  const Launch& start = draft.start != nullptr ? *draft.start : *evidence.launch;
  if (const auto* steps = history_.steps_of(start.number, event.counter)) {
    finding.step = steps->step;
    finding.last_step = std::max(draft.last_step, steps->last_step);
  }
  finding.source = source_of(evidence, finding.place, shown);
  if (evidence.way != nullptr && severity_of(evidence.way->outcome)) finding.outcome = evidence.way->outcome;
  count_executions(draft, finding);
  finding.follows_by_inference = draft.cause && draft.cause_is_inferred;
  if (!c.exact) add_chain(evidence, context, finding);
  for (const auto& frame : device_frames(evidence.kernel().record, evidence.kernel().site_number(event))) {
    finding.device_stack.push_back(to_frame(frame));
  }
  const auto fused = fused_frames(context, evidence.site().operation);
  if (!fused.empty() && *fused.front() == finding.place.source) {
    for (size_t i = 1; i < fused.size(); ++i) finding.other_sources.push_back(*fused[i]);
  }
  add_context(std::move(context), finding);
  return finding;
}

Place Describer::place_of_hop(const records::Hop& hop, bool shown, std::string_view launched) {
  Place place{.kernel = hop.kernel.empty() ? "" : demangle(hop.kernel), .launch = hop.launch};
  const records::LaunchContext context =
      resolved(hop.context.get(), place.kernel.empty() ? launched : place.kernel, shown);
  return place_in(context, hop.stack, std::move(place));
}

std::optional<Source> Describer::source_of(const Evidence& evidence, const Place& own, bool shown) {
  const records::WayRecord* way = evidence.way;
  if (way == nullptr || evidence.hop != 0 || way->source == records::Source::None) {
    return evidence.finding->origin == Origin::Loaded ? std::optional(Source{}) : std::nullopt;
  }
  if (way->source == records::Source::Unknown) return Source{.basis = Basis::Arguments};
  const bool is_own = way->source_place.launch == own.launch;
  Source source{way->source, way->hops.front().basis,
                is_own ? own : place_of_hop(way->source_place, shown, own.kernel)};
  if (const records::ElementRecord* element = history_.element_of(*way)) {
    source.element = {place_of_hop(element->allocation, shown).source,
                      element->allocation_bytes,
                      element->offset,
                      element->tensor,
                      element->shape,
                      element->index,
                      element->is_shared};
    // Under --poison, a look at the bytes may have corrected the guess.
    if (source.what == records::Source::Unwritten && element->is_shared) source.place = own;
    if (source.what == records::Source::Unwritten && element->offset) {
      source.place = place_of_hop(element->allocation, shown);
      source.basis = Basis::Address;
    }
  }
  return source;
}

void Describer::add_steps_at(const records::WayRecord& way, size_t hop, bool shown, std::vector<Step>& steps) {
  const records::Hop& stored = way.hops[hop];
  const bool is_copy = stored.what == records::Hop::What::Copied;
  Step step{.what = is_copy ? Step::What::Copied : Step::What::Passed,
            .text = is_copy ? "copied" : "passed on",
            .inferred = stored.basis != Basis::Address,
            .basis = stored.basis};
  if (stored.left_out > 0) step.text = fmt::format("{} later, {}", counted(stored.left_out, "hop"), step.text);
  const std::optional<Evidence> evidence = evidence_at(history_, way, hop);
  if (!evidence) {
    step.place = place_of_hop(stored, shown);
    return steps.push_back(std::move(step));
  }
  const records::LaunchContext context = context_of(*evidence->launch, shown);
  step.place = place_of(*evidence->launch, evidence->event(), context);
  const bool is_birth = stored.what == records::Hop::What::Became;
  if (is_birth) {
    step.what = Step::What::Became;
    step.text = message_for(*evidence);
  }
  const Fate fate = evidence->finding->fate;
  const bool ends_here = fate == Fate::Swallowed || fate == Fate::Trapped;
  std::vector<Step> own =
      ends_here || (is_birth && fate == Fate::Stored) ? fate_of(*evidence, context) : std::vector<Step>{};
  if (!is_birth && !own.empty()) {
    own.front().basis = step.basis;
    own.front().inferred = step.inferred;
  } else if (is_birth || fate != Fate::Discarded) {
    steps.push_back(std::move(step));
  }
  steps.insert(steps.end(), own.begin(), own.end());
}

std::vector<Step> Describer::way_after(const Evidence& evidence, bool shown) {
  const records::WayRecord& way = *evidence.way;
  std::vector<Step> steps;
  for (size_t hop = evidence.hop + 1; hop < way.hops.size(); ++hop) add_steps_at(way, hop, shown, steps);
  for (Step& step : steps) {
    const auto* known = step.place.launch != 0 ? history_.steps_of(step.place.launch, 0) : nullptr;
    if (known != nullptr) step.training_step = known->step;
  }
  std::optional<Step> last = last_step_for(way.outcome);
  // The launch's own events have told how it ended there.
  const bool ends_in_kernel = last && (last->what == Step::What::Swallowed || last->what == Step::What::Trapped);
  if (!last || (ends_in_kernel && way.end.launch == way.hops.back().launch)) return steps;
  last->place = place_of_hop(way.end, shown);
  steps.push_back(std::move(*last));
  return steps;
}

Step Describer::last_seen(const Evidence& evidence) {
  return {.what = Step::What::LastSeen,
          .text = fmt::format("last seen, as {}", evidence.finding->kind == Kind::Nan ? "NaN" : "an infinity"),
          .inferred = evidence.way == nullptr,
          .place = place_of(*evidence.launch, evidence.event(), context_of(*evidence.launch, true))};
}

std::vector<FlowStep> Describer::flow(const Launch& launch) {
  const records::LaunchContext context = context_of(launch, true);
  std::vector<FlowStep> steps;
  const Kernel& kernel = *launch.kernel;
  const bool has_lines = std::ranges::any_of(kernel.record.stacks, [](const auto& stack) { return !stack.empty(); });
  // An instruction may have a Flow site beside its others.
  std::set<std::tuple<uint32_t, uint32_t, std::string_view, std::string_view>> listed;
  for (uint32_t i = 0; i < launch.pattern->events.size(); ++i) {
    const records::Event& event = launch.event(i);
    const records::SiteRecord& site = kernel.site(event);
    if (site.role == Role::Trap) continue;
    FlowStep step = flow_step(site, event);
    if (!listed.emplace(site.function, site.offset, step.what, step.result).second) continue;
    step.place = place_of(launch, event, context);
    // A slow path that the compiler added has no line. Among the kernel's own lines, the launch's would mislead.
    if (has_lines && device_line(kernel.record, kernel.site_number(event)) == nullptr) step.place.source = {};
    steps.push_back(std::move(step));
  }
  return steps;
}

}  // namespace nanscope::findings
