// PTX is not what runs, so it is audited as the machine code that the toolkit's ptxas makes of it.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nanscope::cli {

// The text, without the zeros that pad it, if the bytes are PTX.
std::optional<std::string_view> as_ptx(std::span<const std::byte> bytes);

// A cubin for `sm`, or else for the PTX's own target. Throws Error if ptxas is missing, or refuses.
std::vector<std::byte> compile_ptx(std::string_view ptx, std::optional<int> sm);

}  // namespace nanscope::cli
