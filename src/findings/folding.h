// Which launch findings are one finding: those of one kind that a report would show at one place.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "findings/across_launches.h"

namespace nanscope::findings {

struct FoldingKey {
  std::string_view kernel;  // Empty for a fused operation whose line is certain.
  uint64_t code = 0;        // Tells apart kernels of one name, where no line of the user's does.
  std::string_view file;
  uint32_t line = 0;
  // Without a line, the operation and its format stand in for one.
  arithmetic::Operation operation{};
  arithmetic::Format format{};
  Kind kind{};
  Origin origin{};
  bool exact = true;
  uint64_t suspects = 0;  // A hash of the lines that an inexact finding lists. Folding must lose none of them.
  bool suppressed = false;
  // A library's kernel serves many of the user's lines, and each may be right or wrong on its own.
  std::string_view host_file;
  uint32_t host_line = 0;
  std::string_view module_path;  // A model's layers share their lines too.

  auto tie() const {
    return std::tie(kernel, code, file, line, operation, format, kind, origin, exact, suspects, suppressed, host_file,
                    host_line, module_path);
  }
  bool operator<(const FoldingKey& other) const { return tie() < other.tie(); }
};

// As Finding::likeness has it.
uint64_t likeness_of(FoldingKey key);

class KeyMaker {
 public:
  explicit KeyMaker(const History& history) : history_(history) {}

  FoldingKey key_of(const Evidence& evidence);

 private:
  struct Shown {
    uint32_t site = 0;
    uint64_t suspects = 0;
  };

  struct HostLine {
    const records::HostFrame* frame = nullptr;
    bool is_fused = false;  // It is the one line that fits, of the operations within the kernel.
  };

  Shown shown_for(const Evidence& evidence);
  HostLine host_line(const Evidence& evidence, arithmetic::Operation operation);

  const History& history_;
  std::map<std::pair<const records::LaunchContext*, arithmetic::Operation>, HostLine> host_lines_;
  std::map<uint32_t, Shown> likeliest_starts_;  // By the counter of an end.
};

}  // namespace nanscope::findings
