// What NVIDIA's relocation types mean, as far as a twin must know.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "cubin/elf.h"

namespace nanscope::cubin {

// The constant bank that holds __constant__ data.
inline constexpr unsigned kUserBank = 3;

// Patches the target of a CALL.ABS.
bool is_call(const Relocation& relocation);
uint32_t call_type(sass::Sm sm);
// Asks for a kernel's descriptor, which a device-side launch takes.
bool is_descriptor(const Relocation& relocation);
// Asks for the generic address even of a symbol in a constant bank, and not for its offset there.
bool is_generic(const Relocation& relocation);

// Patches a constant operand's bank and offset, for data that this cubin defines. The linker usually has done so.
bool names_own_constant(const Elf& elf, const Relocation& relocation);
// Does what it would, for such a relocation.
void fill_in_constant(const Elf& elf, const Relocation& relocation, sass::Word& instruction);

// The addend, wherever it is kept. `section` is the contents of the section that is patched.
int64_t addend_of(const Relocation& relocation, Bytes section);

// Does what the loader would do, for a symbol at `address`. Throws Error for a type that holds no address.
void apply(const Relocation& relocation, uint64_t address, std::span<std::byte> section);

}  // namespace nanscope::cubin
