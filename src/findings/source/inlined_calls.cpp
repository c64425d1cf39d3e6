#include "findings/source/inlined_calls.h"

#include <algorithm>
#include <cctype>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "findings/source/source_files.h"
#include "findings/source/user_code.h"

namespace nanscope::findings {
namespace {

using cubin::SourceFrame;

bool is_in_name(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// Empty unless the line opens a function.
std::string defined_name(std::string_view line) {
  constexpr std::string_view kKeyword = "def ";
  line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
  if (!line.starts_with(kKeyword)) return "";
  line.remove_prefix(kKeyword.size());
  return {line.begin(), std::ranges::find_if_not(line, is_in_name)};
}

// `tl.sum(x)` and `x.sum()` fit `sum`, and also its helper `_sum_combine`. `tl.cumsum(x)` uses that helper too.
bool has_call_that_fits(std::string_view line, std::string_view function) {
  line = line.substr(0, line.find('#'));
  for (size_t open = line.find('('); open != std::string_view::npos; open = line.find('(', open + 1)) {
    const size_t dot = line.rfind('.', open);
    if (dot == std::string_view::npos) continue;
    std::string_view name = line.substr(dot + 1, open - dot - 1);
    if (name.starts_with("cum")) name.remove_prefix(3);
    if (!name.empty() && fmt::format("_{}_", function).find(fmt::format("_{}_", name)) != std::string::npos)
      return true;
  }
  return false;
}

std::optional<SourceFrame> find_call(SourceFiles& files, const SourceFrame& inlined, SourceFrame use) {
  std::string function;
  for (uint32_t number = inlined.line; function.empty(); --number) {
    const std::string* line = files.line(inlined.file, number);
    if (line == nullptr) return std::nullopt;
    function = defined_name(*line);
  }
  for (const std::string* line = nullptr; (line = files.line(use.file, use.line)) != nullptr; --use.line) {
    if (!defined_name(*line).empty()) break;
    if (has_call_that_fits(*line, function)) return use;
  }
  return std::nullopt;
}

// For each node, the nearest site downstream that has a line of the user's.
std::vector<uint32_t> nearest_uses(const records::KernelRecord& kernel, const std::vector<bool>& is_users_stack) {
  std::vector<uint32_t> uses(kernel.flow.successors.size(), arithmetic::kNone);
  std::deque<uint32_t> pending;
  for (uint32_t site = 0; site < kernel.sites.size(); ++site) {
    const uint32_t stack = kernel.sites[site].stack;
    if (stack < is_users_stack.size() && is_users_stack[stack]) pending.push_back(uses[site] = site);
  }
  for (const arithmetic::Adjacency predecessors = kernel.flow.predecessors(); !pending.empty(); pending.pop_front()) {
    for (const uint32_t before : predecessors[pending.front()]) {
      if (uses[before] != arithmetic::kNone) continue;
      uses[before] = uses[pending.front()];
      pending.push_back(before);
    }
  }
  return uses;
}

}  // namespace

void add_inlined_calls(records::KernelRecord& kernel) {
  const auto is_python = [](const auto& stack) { return stack.size() == 1 && stack.front().file.ends_with(".py"); };
  if (std::ranges::none_of(kernel.stacks, is_python)) return;
  std::vector<bool> is_users;
  for (const auto& stack : kernel.stacks) is_users.push_back(is_python(stack) && is_users_source(stack.front().file));

  const std::vector<uint32_t> uses = nearest_uses(kernel, is_users);
  SourceFiles files;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> completed;  // By the stacks of a site and of its use.
  for (uint32_t site = 0; site < kernel.sites.size(); ++site) {
    uint32_t& stack = kernel.sites[site].stack;
    if (uses[site] == arithmetic::kNone || uses[site] == site || stack >= is_users.size()) continue;
    const uint32_t use = kernel.sites[uses[site]].stack;
    const auto [entry, is_new] = completed.try_emplace({stack, use}, stack);
    if (is_new && is_python(kernel.stacks[stack])) {
      const SourceFrame inlined = kernel.stacks[stack].front();
      if (const auto call = find_call(files, inlined, kernel.stacks[use].front())) {
        entry->second = static_cast<uint32_t>(kernel.stacks.size());
        kernel.stacks.push_back({inlined, *call});
      }
    }
    stack = entry->second;
  }
}

}  // namespace nanscope::findings
