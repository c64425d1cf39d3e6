// `nanscope inspect`: an audit of a file's kernels, and what a run would do to them, found without a GPU.
#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nanscope::cli {

struct InspectOptions {
  std::string file;     // Or a folder.
  bool verify = false;  // Rewrites each kernel and verifies the result. Otherwise kernels are only analysed.
  bool sites = false;
  std::optional<int> sm;
  std::string json;
  bool sass = false;
  std::vector<std::string> require;

  bool plans_probes() const { return verify || sites; }
  bool audits() const { return !plans_probes() || !json.empty() || sass || !require.empty(); }
};

// 90 for "sm_90", "sm_90a" or "90". Throws Error.
int parse_architecture(std::string_view text);

// Returns 0, or 1 if a kernel failed or a rule is broken. Throws Error if the file has no kernel to inspect.
int inspect(const InspectOptions& options, std::FILE* out = stdout);

}  // namespace nanscope::cli
