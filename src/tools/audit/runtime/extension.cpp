// `--audit`: each kernel's audit is recorded as it is first launched.
#include "tools/audit/runtime/extension.h"

#include "runtime/session.h"
#include "tools/audit/auditor.h"

namespace nanscope::audit {
namespace {

class Audit final : public runtime::Extension {
 public:
  explicit Audit(records::Writer& writer) : writer_(writer) {}

  void first_launch(runtime::Kernel& kernel) override {
    runtime::Module& module = *kernel.module;
    const cubin::Cubin& cubin = module.cubin.value();
    const std::optional<cubin::FunctionId> id = cubin.find(kernel.name);
    if (!id) {
      writer_.write(records::pack(KernelAudit{.symbol = kernel.name,
                                              .sm = static_cast<uint32_t>(cubin.sm().number),
                                              .gaps = {"its module has no code by that name"}}));
      return;
    }
    if (!module.lines) module.lines.emplace(cubin);
    writer_.write(records::pack(audit_kernel(cubin, *module.lines, *id)));
    module.image.value().rest();
  }

 private:
  records::Writer& writer_;
};

}  // namespace

std::unique_ptr<runtime::Extension> make_extension(runtime::Session& session) {
  return session.settings.audit ? std::make_unique<Audit>(session.writer) : nullptr;
}

}  // namespace nanscope::audit
