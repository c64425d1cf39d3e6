// The audits of the kernels that a run launched.
#include "tools/audit/section.h"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "findings/section.h"
#include "tools/audit/presentation.h"

namespace nanscope::audit {
namespace {

class AuditSection final : public findings::Section {
 public:
  void add(const records::ProcessRecord& /*process*/, const records::ExtraRecord& record) override {
    // Every rank and every context audits the same kernels.
    if (record.kind != KernelAudit::kKind || !seen_.insert(record.payload).second) return;
    auto audit = records::unpack<KernelAudit>(record);
    // A later release may know more sorts.
    std::erase_if(audit.lines, [](const auto& line) { return line.sort > AuditedLine::Sort::Unreachable; });
    const auto place = std::ranges::upper_bound(audits_, audit.symbol, {}, &KernelAudit::symbol);
    audits_.insert(place, std::move(audit));
  }

  std::string text(const findings::TextStyle& style) const override {
    std::string text;
    for (const KernelAudit& audit : audits_) text += audit_text(audit, style);
    return text + advice_text(audits_, style);
  }

  void add_to(nlohmann::ordered_json& report) const override {
    if (!audits_.empty()) report["kernels"] = kernels_json(audits_);
  }

 private:
  std::set<std::string> seen_;
  std::vector<KernelAudit> audits_;  // By symbol, so that the order of the processes does not show.
};

}  // namespace

std::shared_ptr<findings::Section> make_section() { return std::make_shared<AuditSection>(); }

}  // namespace nanscope::audit
