#include "tools/poison/shared_fill.h"

#include <algorithm>

#include "rewrite/integer_code.h"
#include "sass/launch_constants.h"

namespace nanscope::poison {
namespace {

using rewrite::kTrue;
using rewrite::kZero;
using sass::imm;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::pred;
using sass::reg;
using sass::SpecialRegister;

constexpr sass::Sm kFirstWithDeferredBarriers{80};
constexpr sass::Sm kFirstWithClusters{90};
constexpr sass::Sm kFirstWithClusterConstants{100};
constexpr uint32_t kEachByte = 0x01010101;
constexpr uint32_t kWordBytes = 4;

// No register is live yet, but the stack pointer is set.
constexpr Operand kAddress = reg(2);
constexpr Operand kEnd = reg(3);
constexpr Operand kStride = reg(4);
constexpr Operand kWork = reg(5);
constexpr uint8_t kHasWord = 0;
constexpr uint8_t kSpare = 1;

// Leaves the thread's first offset in kAddress, and the block's bytes for each turn in kStride.
void divide_among_threads(rewrite::Emitter& code) {
  code.move(kAddress.index, kZero);
  code.move(kStride.index, imm(kWordBytes));
  int offset = sass::block_size_offset(code.sm());
  for (const SpecialRegister axis : {SpecialRegister::TID_X, SpecialRegister::TID_Y, SpecialRegister::TID_Z}) {
    read_special(code, kWork, axis);
    multiply_add(code, kAddress, kWork, kStride, kAddress);
    code.move(kWork.index, sass::constant(0, std::exchange(offset, offset + static_cast<int>(kWordBytes))));
    multiply_add(code, kStride, kStride, kWork, kZero);
  }
}

void load_dynamic_bytes(rewrite::Emitter& code, Operand result) {
  Operand size = sass::constant(0, sass::dynamic_shared_offset(code.sm()));
  if (code.sm() < kFirstWithClusterConstants) return code.move(result.index, size);
  code.emit(Op::CS2R, {Mod::k32}, {result, sass::special(SpecialRegister::CgaSize)});
  multiply_add(code, result, result, imm(static_cast<uint32_t>(-sass::kClusterConstantsStride)), kZero);
  size.index = result.index;
  code.emit(Op::LDC, {}, {result, size});
}

}  // namespace

bool SharedFill::plan(const rewrite::Program& program, rewrite::ProbeReads& /*reads*/) {
  return static_bytes_ != 0 || std::ranges::any_of(program.instructions, [](const sass::Instruction& instruction) {
           return instruction.op == Op::LDS || instruction.op == Op::LDSM || instruction.op == Op::ATOMS ||
                  instruction.op == Op::STS || instruction.op == Op::UTMALDG;
         });
}

void SharedFill::prologue(rewrite::Emitter& code) {
  divide_among_threads(code);
  load_dynamic_bytes(code, kEnd);
  // The last whole word starts here.
  add(code, kEnd, kEnd, imm(static_bytes_ - kWordBytes));
  if (code.sm() >= kFirstWithClusters) {
    read_special(code, kWork, SpecialRegister::CgaCtaId);
    multiply_add(code, kWork, kWork, imm(sass::kSharedBytesOfBlockInCluster), kZero);
    for (const Operand offset : {kAddress, kEnd})
      code.emit(Op::IADD3, {}, {offset, kTrue, kTrue, offset, imm(sass::kReservedSharedBytes), kWork});
  }
  code.move(kWork.index, imm(fill_ * kEachByte));

  const rewrite::Label again = code.new_label();
  code.bind(again);
  code.emit(Op::ISETP, {Mod::LE, Mod::AND}, {pred(kHasWord), kTrue, kAddress, kEnd, kTrue});
  code.emit(Op::STS, {}, {sass::memory(kAddress, 0), kWork}, rewrite::when(kHasWord));
  add(code, kAddress, kAddress, kStride);
  code.branch_if_any(kHasWord, again, kSpare);
  if (code.sm() < kFirstWithDeferredBarriers) return code.emit(Op::BAR, {Mod::SYNC}, {imm(0), imm(0)});
  code.emit(Op::BAR, {Mod::SYNC, Mod::DEFER_BLOCKING}, {imm(0), imm(0)});
  // Bulk copies into shared memory are not ordered after ordinary stores otherwise.
  if (code.sm() >= kFirstWithClusters) code.emit(Op::FENCE, {Mod::VIEW, Mod::ASYNC, Mod::S}, {});
}

}  // namespace nanscope::poison
