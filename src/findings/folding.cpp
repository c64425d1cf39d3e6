#include "findings/folding.h"

#include <set>

#include <boost/container_hash/hash.hpp>

#include "findings/fast_chain.h"
#include "findings/source/frames.h"

namespace nanscope::findings {

using arithmetic::Role;

// Ranks on different GPUs run different code.
uint64_t likeness_of(FoldingKey key) {
  key.code = 0;
  return boost::hash_value(key.tie());
}

// The site whose line the finding shows. For an inexact one, that is the likeliest start.
KeyMaker::Shown KeyMaker::shown_for(const Evidence& evidence) {
  const Kernel& kernel = evidence.kernel();
  const uint32_t own = kernel.site_number(evidence.event());
  if (evidence.finding->exact) return {own};
  const auto [entry, is_new] = likeliest_starts_.try_emplace(evidence.event().counter, Shown{own});
  if (is_new) {
    const std::vector<uint32_t> chain = chain_of(kernel, evidence.event());
    std::set<uint32_t> lines;
    for (const uint32_t site : chain) {
      if (const cubin::SourceFrame* frame = kernel.frames[kernel.lines[site]]) lines.insert(frame->line);
    }
    if (!chain.empty()) entry->second = {chain.front(), boost::hash_value(lines)};
  }
  return entry->second;
}

KeyMaker::HostLine KeyMaker::host_line(const Evidence& evidence, arithmetic::Operation operation) {
  const records::LaunchContext* context = history_.context_of(*evidence.launch);
  if (context == nullptr) return {};
  const auto [entry, is_new] = host_lines_.try_emplace({context, operation});
  if (is_new) entry->second = {users_frame(*context, operation), fused_frames(*context, operation).size() == 1};
  return entry->second;
}

FoldingKey KeyMaker::key_of(const Evidence& evidence) {
  const Kernel& kernel = evidence.kernel();
  const auto [number, suspects] = shown_for(evidence);
  const records::SiteRecord& site = kernel.record.sites[number];
  const LaunchFinding& c = *evidence.finding;
  FoldingKey key{
      .kernel = kernel.record.name, .kind = c.kind, .origin = c.origin, .exact = c.exact, .suspects = suspects};
  const bool is_users = kernel.is_users_line[kernel.lines[number]];
  const auto [host, is_fused] = is_users ? HostLine{} : host_line(evidence, site.operation);
  // A compiler copies one of the user's operations into every fused kernel that needs its result.
  if (is_fused && c.exact) key.kernel = {};
  if (host != nullptr) {
    key.host_file = host->file;
    key.host_line = host->line;
  } else if (const cubin::SourceFrame* frame = kernel.frames[kernel.lines[number]]) {
    key.file = frame->file;
    key.line = frame->line;
  }
  if (const records::LaunchContext* context = history_.context_of(*evidence.launch))
    key.module_path = context->module_path;
  if (!is_users && host == nullptr) key.code = kernel.code_hash;
  if (key.line == 0 && site.role != Role::Entry) {
    key.operation = site.operation;
    key.format = site.format;
  }
  return key;
}

}  // namespace nanscope::findings
