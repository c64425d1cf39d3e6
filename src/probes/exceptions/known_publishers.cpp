#include "probes/exceptions/known_publishers.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <vector>

namespace nanscope::probes {
namespace {

constexpr size_t kMostKnownPublishers = 256;

// All that an ordinary twin's publisher depends on, but for its own immediates.
auto publisher_key(const rewrite::SectionContext& context, const RoutineRegisters& registers, const Bindings& bindings,
                   const Watch& watch) {
  const sass::Operand stack = context.analysis.stack_base().value_or(sass::Operand{});
  const auto as_key = [](auto... parts) { return std::array{static_cast<uint64_t>(parts)...}; };
  return as_key(context.sm().number, registers.link, registers.x, registers.y, registers.t, registers.state, stack.kind,
                stack.index, stack.uniform, watch.warp_flag.value_or(sass::kURZ), watch.chain_ends, bindings.channel,
                bindings.channel_state);
}

struct KnownPublisher {
  rewrite::Assembly::Excerpt code;
  // These are as they were in its own section, in which it began at `start`.
  rewrite::Assembly::Mark start;
  Publisher entries;
  std::vector<TwinsOwnImmediate> immediates;
};

Publisher copy_publisher(const KnownPublisher& known, const rewrite::SectionContext& context,
                         const Bindings& bindings) {
  rewrite::Assembly::Excerpt code = known.code;
  for (const TwinsOwnImmediate& immediate : known.immediates) {
    sass::Word& word = code.lines.at(immediate.line - known.start.line).word;
    word = sass::with_like_operand(sass::decode(word, context.sm()), context.sm(),
                                   sass::imm(immediate.value_for(bindings)));
  }
  const uint32_t first_label = context.assembly.mark().label;
  const auto moved = [&](rewrite::Label label) { return rewrite::Label{label.id - known.start.label + first_label}; };
  context.assembly.append(code);
  return {.start = moved(known.entries.start), .fate = moved(known.entries.fate), .trap = moved(known.entries.trap)};
}

}  // namespace

Publisher add_publisher(const rewrite::SectionContext& context, const RoutineRegisters& registers,
                        const Bindings& bindings, const Watch& watch, uint64_t published) {
  KnownPublisher made{.start = context.assembly.mark()};
  if (watch.is_for_flood()) return write_publisher(context, registers, bindings, watch, published, made.immediates);

  auto key = publisher_key(context, registers, bindings, watch);
  static std::mutex mutex;
  static auto* const known = new std::map<decltype(key), KnownPublisher>;
  const std::scoped_lock lock(mutex);
  if (const auto found = known->find(key); found != known->end())
    return copy_publisher(found->second, context, bindings);

  made.entries = write_publisher(context, registers, bindings, watch, published, made.immediates);
  made.code = context.assembly.excerpt_since(made.start);
  if (known->size() == kMostKnownPublishers) known->clear();
  return known->emplace(key, std::move(made)).first->second.entries;
}

}  // namespace nanscope::probes
