// The rare half of a reading: routines that work out its pattern exactly, tally it, and publish it if it is new.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "probes/codegen/calling_convention.h"
#include "tools/compat/probe/reading.h"

namespace nanscope::compat {

// The distinct words that hold a reading's scalars, without sign modifiers.
std::vector<sass::Operand> words_of(const Reading& reading);

// Where the n-th of those is handed over, in bytes below the stack pointer.
constexpr int word_slot(size_t n) { return probes::stack_slots::kState + static_cast<int>((n + 1) * sizeof(uint32_t)); }

// Those of one section. Each is written when it is first asked for.
class ReadingRoutines {
 public:
  ReadingRoutines(const rewrite::SectionContext& context, const Patterns& patterns, const RawBindings& bindings)
      : context_(context),
        patterns_(patterns),
        bindings_(bindings),
        registers_(probes::choose_routine_registers(context.analysis)) {}

  const probes::RoutineRegisters& registers() const { return registers_; }
  // It expects the words in their slots, and as the site the reading's first cell within the kernel.
  rewrite::Label for_reading(const Reading& reading);

 private:
  const rewrite::SectionContext& context_;
  Patterns patterns_;
  RawBindings bindings_;
  probes::RoutineRegisters registers_;
  std::optional<rewrite::Label> publisher_;
  std::map<std::string, rewrite::Label> classifiers_;  // By all that their code depends on.
};

}  // namespace nanscope::compat
