#include "probes/codegen/block_layout.h"

#include <utility>

#include "rewrite/integer_code.h"
#include "sass/launch_constants.h"

namespace nanscope::probes {
namespace {

using rewrite::kZero;
using sass::imm;
using sass::Mod;
using sass::Op;
using sass::Operand;
using sass::SpecialRegister;

constexpr sass::Sm kFirstWithDeferredBarriers{80};
constexpr sass::Sm kFirstWithClusters{90};
constexpr sass::Sm kFirstWithClusterConstants{100};

}  // namespace

void number_threads(rewrite::Emitter& code, Operand thread, Operand threads, uint32_t scale, Operand work) {
  code.move(thread.index, kZero);
  code.move(threads.index, imm(scale));
  int offset = sass::block_size_offset(code.sm());
  for (const SpecialRegister axis : {SpecialRegister::TID_X, SpecialRegister::TID_Y, SpecialRegister::TID_Z}) {
    read_special(code, work, axis);
    multiply_add(code, thread, work, threads, thread);
    code.move(work.index, sass::constant(0, std::exchange(offset, offset + static_cast<int>(sizeof(uint32_t)))));
    multiply_add(code, threads, threads, work, kZero);
  }
}

void load_dynamic_shared_bytes(rewrite::Emitter& code, Operand result) {
  Operand size = sass::constant(0, sass::dynamic_shared_offset(code.sm()));
  if (code.sm() < kFirstWithClusterConstants) return code.move(result.index, size);
  code.emit(Op::CS2R, {Mod::k32}, {result, sass::special(SpecialRegister::CgaSize)});
  multiply_add(code, result, result, imm(static_cast<uint32_t>(-sass::kClusterConstantsStride)), kZero);
  size.index = result.index;
  code.emit(Op::LDC, {}, {result, size});
}

void load_shared_base(rewrite::Emitter& code, Operand result) {
  if (code.sm() < kFirstWithClusters) return code.move(result.index, kZero);
  read_special(code, result, SpecialRegister::CgaCtaId);
  multiply_add(code, result, result, imm(sass::kSharedBytesOfBlockInCluster), kZero);
  add(code, result, result, imm(sass::kReservedSharedBytes));
}

void wait_for_block(rewrite::Emitter& code) {
  if (code.sm() < kFirstWithDeferredBarriers) return code.emit(Op::BAR, {Mod::SYNC}, {imm(0), imm(0)});
  code.emit(Op::BAR, {Mod::SYNC, Mod::DEFER_BLOCKING}, {imm(0), imm(0)});
}

}  // namespace nanscope::probes
