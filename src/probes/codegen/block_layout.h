// Code that finds a block's threads and its shared memory.
#pragma once

#include <cstdint>

#include "rewrite/emitter.h"

namespace nanscope::probes {

// The thread's number in its block, and the block's number of threads, each times `scale`.
void number_threads(rewrite::Emitter& code, sass::Operand thread, sass::Operand threads, uint32_t scale,
                    sass::Operand work);
void load_dynamic_shared_bytes(rewrite::Emitter& code, sass::Operand result);
// The address of the first byte that the block's kernel can use.
void load_shared_base(rewrite::Emitter& code, sass::Operand result);
// Only in a prologue, and the observer must say that it uses a barrier.
void wait_for_block(rewrite::Emitter& code);

}  // namespace nanscope::probes
