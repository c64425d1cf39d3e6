#include "tools/poison/shared_fill.h"

#include <algorithm>

#include "probes/codegen/block_layout.h"
#include "rewrite/integer_code.h"

namespace nanscope::poison {
namespace {

using rewrite::kTrue;
using sass::imm;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::pred;
using sass::reg;

constexpr sass::Sm kFirstWithBulkCopies{90};
constexpr uint32_t kEachByte = 0x01010101;
constexpr uint32_t kWordBytes = 4;

// No register is live yet, but the stack pointer is set.
constexpr Operand kAddress = reg(2);
constexpr Operand kEnd = reg(3);
constexpr Operand kStride = reg(4);
constexpr Operand kWork = reg(5);
constexpr uint8_t kHasWord = 0;
constexpr uint8_t kSpare = 1;

}  // namespace

bool SharedFill::plan(const rewrite::Program& program, rewrite::ProbeReads& /*reads*/) {
  return static_bytes_ != 0 || std::ranges::any_of(program.instructions, [](const sass::Instruction& instruction) {
           return instruction.op == Op::LDS || instruction.op == Op::LDSM || instruction.op == Op::ATOMS ||
                  instruction.op == Op::STS || instruction.op == Op::UTMALDG;
         });
}

void SharedFill::prologue(rewrite::Emitter& code) {
  probes::number_threads(code, kAddress, kStride, kWordBytes, kWork);
  probes::load_dynamic_shared_bytes(code, kEnd);
  // The last whole word starts here.
  add(code, kEnd, kEnd, imm(static_bytes_ - kWordBytes));
  probes::load_shared_base(code, kWork);
  for (const Operand offset : {kAddress, kEnd}) add(code, offset, offset, kWork);
  code.move(kWork.index, imm(fill_ * kEachByte));

  const rewrite::Label again = code.new_label();
  code.bind(again);
  code.emit(Op::ISETP, {Mod::LE, Mod::AND}, {pred(kHasWord), kTrue, kAddress, kEnd, kTrue});
  code.emit(Op::STS, {}, {sass::memory(kAddress, 0), kWork}, rewrite::when(kHasWord));
  add(code, kAddress, kAddress, kStride);
  code.branch_if_any(kHasWord, again, kSpare);
  probes::wait_for_block(code);
  // Bulk copies into shared memory are not ordered after ordinary stores otherwise.
  if (code.sm() >= kFirstWithBulkCopies) code.emit(Op::FENCE, {Mod::VIEW, Mod::ASYNC, Mod::S}, {});
}

}  // namespace nanscope::poison
