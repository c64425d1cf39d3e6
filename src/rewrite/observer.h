// Code that runs beside single instructions, whatever probe is in charge. So observers can be combined with each other
// and with any probe.
#pragma once

#include <optional>

#include "rewrite/emitter.h"

namespace nanscope::rewrite {

// A place next to one copy of an instruction. A probe may make several copies, of which a warp runs one.
struct Spot {
  const SectionContext& context;
  Stream stream;  // Hot or Cold. A piece must end in the stream that it began in.
  Index index;    // The instruction that is observed.
  Index next;     // The instruction that runs after the piece.
  const Point& point;

  const sass::Instruction& instruction() const { return context.analysis.program().instructions[index]; }
  // Starts a piece. End it with Emitter::finish.
  Emitter open() const { return {context, stream, next, point}; }
};

class Observer {
 public:
  virtual ~Observer() = default;

  // As Probe's. Nothing on the stack outlives a piece, so all observers and the probe use the same bytes.
  virtual std::optional<int> stack_bytes() const { return std::nullopt; }
  // Whether its prologue waits at the block's first barrier, which the kernel may not have asked for.
  virtual bool uses_barrier() const { return false; }
  // Bytes that it uses past the kernel's own shared memory, static and dynamic. Only one observer may.
  virtual uint32_t shared_bytes() const { return 0; }
  virtual void begin_section(const SectionContext& /*context*/) {}
  virtual void prologue(Emitter& /*emitter*/) {}
  // For each reachable instruction.
  virtual void before(const Spot& /*spot*/) {}
  // Only lanes that go on to the next instruction come here. A result that the program never reads is not live, so
  // reserve it in the Scratch.
  virtual void after(const Spot& /*spot*/) {}
};

}  // namespace nanscope::rewrite
