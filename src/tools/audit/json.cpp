#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "report/json.h"
#include "support/names.h"
#include "tools/audit/advice.h"
#include "tools/audit/presentation.h"

namespace nanscope::audit {
namespace {

using Json = nlohmann::ordered_json;
using Sort = AuditedLine::Sort;

void add_place(Json& json, const AuditPlace& place) {
  json["file"] = place.line == 0 ? Json() : Json(place.file);
  json["line"] = place.line == 0 ? Json() : Json(place.line);
}

Json advice_json(const std::optional<Advice>& advice) {
  Json json;
  if (!advice) return json;
  json["cuda"] = advice->cuda;
  json["numba"] = advice->numba;
  json["cost"] = advice->cost;
  return json;
}

Json math_json(const AuditedMath& math) {
  Json json;
  json["function"] = math.function;
  json["form"] = form_name(math.fast);
  json["format"] = math.format;
  add_place(json, math.place);
  json["count"] = math.count;
  json["instructions"] = math.instructions == 0 ? Json() : Json(math.instructions);
  json["subroutine_instructions"] = math.subroutine_instructions;
  json["alternatives"] = math.alternatives;
  json["advice"] = advice_json(advice_for(math));
  return json;
}

Json line_json(const AuditedLine& line) {
  Json json;
  add_place(json, line.place);
  json["instructions"] = line.instructions;
  json["first_instruction"] = line.first;
  if (is_fp64(line.sort)) json["promoted"] = line.sort == Sort::PromotedFp64;
  if (line.sort == Sort::GuardNeverHolds) json["reason"] = "guard";
  if (line.sort == Sort::Unreachable) json["reason"] = "unreachable";
  json["advice"] = advice_json(advice_for(line.sort));
  return json;
}

const char* list_for(Sort sort) {
  if (is_fp64(sort)) return "fp64";
  return sort == Sort::FlushToZero ? "flush_to_zero" : "never_executed";
}

Json kernel_json(const KernelAudit& audit) {
  uint64_t fp64_instructions = 0;
  for (const AuditedLine& line : audit.lines) fp64_instructions += is_fp64(line.sort) ? line.instructions : 0;
  const bool was_read = audit.instructions != 0;

  Json json;
  json["name"] = demangle(audit.symbol);
  json["symbol"] = audit.symbol;
  json["arch"] = fmt::format("sm_{}", audit.sm);
  json["instructions"] = was_read ? Json(audit.instructions) : Json();
  json["fp64_instructions"] = was_read ? Json(fp64_instructions) : Json();
  json["promoted"] = std::ranges::count(audit.lines, Sort::PromotedFp64, &AuditedLine::sort) != 0;
  for (const char* list : {"math", "fp64", "flush_to_zero", "never_executed"}) json[list] = Json::array();
  for (const AuditedMath& math : audit.math) json["math"].push_back(math_json(math));
  for (const AuditedLine& line : audit.lines) json[list_for(line.sort)].push_back(line_json(line));
  json["problems"] = audit.gaps;
  return json;
}

}  // namespace

Json kernels_json(std::span<const KernelAudit> audits) {
  Json list = Json::array();
  for (const KernelAudit& audit : audits) list.push_back(kernel_json(audit));
  return list;
}

std::string audit_document(std::span<const KernelAudit> audits, std::span<const std::string> problems) {
  const auto is_whole = [](const KernelAudit& audit) { return audit.gaps.empty(); };
  Json json;
  json["schema"] = 1;
  json["complete"] = problems.empty() && std::ranges::all_of(audits, is_whole);
  json["problems"] = std::vector(problems.begin(), problems.end());
  json["kernels"] = kernels_json(audits);
  return report::json_text(json);
}

}  // namespace nanscope::audit
