#include "rewrite/verified_tails.h"

#include <algorithm>
#include <mutex>
#include <vector>

namespace nanscope::rewrite {
namespace {

using sass::Op;
using sass::OperandKind;

constexpr size_t kMostKnownTails = 128;

struct KnownTail {
  sass::Sm sm;
  sass::Operand stack_base;
  ValueState values;
  std::vector<Line> lines;
  RoutineEffect effect;
};

struct KnownTails {
  std::mutex mutex;
  std::vector<KnownTail> tails;
};

KnownTails& known_tails() {
  static auto* const known = new KnownTails;
  return *known;
}

// Twins differ in their counters' address and in their section's start, and the verifier reads neither.
sass::Word without_constant(sass::Word word, sass::Sm sm) {
  const sass::Instruction instruction = sass::decode(word, sm);
  const OperandKind kind = instruction.op == Op::RET ? OperandKind::Target : OperandKind::Immediate;
  const bool is_unread = instruction.op == Op::MOV || instruction.op == Op::IADD3 || instruction.op == Op::RET;
  return is_unread ? sass::with_like_operand(instruction, sm, {.kind = kind}) : word;
}

bool is_alike(const KnownTail& known, const Tail& tail) {
  const auto is_same_line = [&](const Line& a, const Line& b) {
    return a.origin == b.origin && a.callee == b.callee &&
           (a.word == b.word || without_constant(a.word, tail.sm) == without_constant(b.word, tail.sm));
  };
  return known.sm == tail.sm && known.stack_base == tail.stack_base && known.values == tail.values &&
         known.lines.size() <= tail.lines.size() &&
         std::ranges::equal(known.lines, tail.lines.first(known.lines.size()), is_same_line);
}

}  // namespace

std::optional<RoutineEffect> recall_tail(const Tail& tail) {
  KnownTails& known = known_tails();
  const std::scoped_lock lock(known.mutex);
  const auto found = std::ranges::find_if(known.tails, [&](const KnownTail& one) { return is_alike(one, tail); });
  return found != known.tails.end() ? std::optional(found->effect) : std::nullopt;
}

void remember_tail(const Tail& tail, const RoutineEffect& effect) {
  KnownTails& known = known_tails();
  const std::scoped_lock lock(known.mutex);
  if (known.tails.size() == kMostKnownTails) known.tails.clear();
  known.tails.push_back({tail.sm, tail.stack_base, tail.values, {tail.lines.begin(), tail.lines.end()}, effect});
}

}  // namespace nanscope::rewrite
