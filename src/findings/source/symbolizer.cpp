#include "findings/source/symbolizer.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include <fmt/format.h>

#include "findings/source/user_code.h"
#include "support/error.h"
#include "support/names.h"
#include "support/subprocess.h"

namespace nanscope::findings {
namespace {

constexpr auto kPlumbing = std::to_array<std::string_view>({
    "*__device_stub_*",
    "*cudaLaunch*",
    "cudaGraph*",
    "__cudart*",
    "libcudart_static*",
    "cudart::*",
});

// What the command prints, or nothing if it cannot be started.
std::string output_of(std::vector<std::string> command) try {
  // An empty environment keeps it from fetching debug files over the network.
  return run_tool(std::move(command), std::vector<std::string>()).output;
} catch (const Error&) {
  return "";
}

bool is_plumbing(const Frame& frame) {
  return std::ranges::any_of(kPlumbing, [&](auto pattern) { return matches(pattern, frame.function); });
}

}  // namespace

// For each address, addr2line prints the address, then two lines for each inlined call: function, and file:line.
void Symbolizer::look_up(const std::string& module, const std::vector<uint64_t>& offsets) {
  std::vector<std::string> command{"addr2line", "--addresses", "--functions", "--inlines", "--exe=" + module};
  // A return address belongs to the line after the call.
  for (const uint64_t offset : offsets) command.push_back(fmt::format("{:#x}", offset - 1));
  std::istringstream lines(output_of(std::move(command)));

  size_t addresses = 0;
  for (std::string function, place; std::getline(lines, function);) {
    if (function.starts_with("0x")) {
      ++addresses;
      continue;
    }
    if (addresses == 0 || addresses > offsets.size() || !std::getline(lines, place)) break;
    Frame frame{.module = module, .offset = offsets[addresses - 1]};
    if (function != "??") frame.function = demangle(function);
    if (const size_t colon = place.rfind(':'); colon != std::string::npos) {
      frame.line = std::strtoul(&place[colon + 1], nullptr, 10);
      if (frame.line != 0) frame.file = place.substr(0, colon);
    }
    known_[{module, frame.offset}].push_back(frame);
  }
}

Stack Symbolizer::resolve(const Stack& stack) {
  std::map<std::string, std::vector<uint64_t>> wanted;
  for (const Frame& frame : stack) {
    if (is_users_binary(frame.module) && known_.try_emplace({frame.module, frame.offset}).second) {
      wanted[frame.module].push_back(frame.offset);
    }
  }
  for (const auto& [module, offsets] : wanted) look_up(module, offsets);

  Stack resolved;
  for (const Frame& frame : stack) {
    const auto found = known_.find({frame.module, frame.offset});
    if (found == known_.end() || found->second.empty()) {
      resolved.push_back(frame);
    } else {
      resolved.insert(resolved.end(), found->second.begin(), found->second.end());
    }
  }
  // addr2line may also give that name to a template that is inlined there, such as cudaMalloc.
  const auto main = std::find_if(resolved.rbegin(), resolved.rend(),
                                 [](const Frame& f) { return f.function == "main" && !f.module.empty(); });
  if (main != resolved.rend()) resolved.erase(main.base(), resolved.end());
  // Whatever lies inside the outermost stub is the CUDA runtime's, named or not.
  const auto stub = std::find_if(resolved.rbegin(), resolved.rend(), is_plumbing);
  resolved.erase(resolved.begin(), stub.base());
  return resolved;
}

}  // namespace nanscope::findings
