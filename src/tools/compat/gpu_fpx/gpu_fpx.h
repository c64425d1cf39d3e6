// GPU-FPX's two libraries, and what they share.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "arithmetic/float_operands.h"
#include "tools/compat/emulated_tool.h"
#include "tools/compat/log.h"

namespace nanscope::compat {

// Both throw Error for a bad variable or list.
std::unique_ptr<EmulatedTool> make_detector();
std::unique_ptr<EmulatedTool> make_analyzer();

class GpuFpx : public EmulatedTool {
 public:
  GpuFpx() : EmulatedTool({KernelList("enable_kernels.txt"), KernelList("disable_kernels.txt")}) {}

  Survey survey(const rewrite::Program& program, std::span<const rewrite::Index> chosen) const final;
  void greet() final;
  void announce(std::string_view kernel) final;
  void remark(std::string_view lines) final { log_.print(lines); }
  void warn(std::string_view what) final;

 protected:
  // For each instruction that GPU-FPX knows. Its operands are F32 or F64.
  virtual void add_readings(Survey& survey, rewrite::Index index, const sass::Instruction& instruction,
                            const arithmetic::FloatOperands& operands) const = 0;

  static std::string location(const Observation& observation);
  // False if that line has been printed for a kernel of this short name.
  bool print_once(const Observation& observation, const std::string& line);

  Log log_{stdout, "#GPU-FPX: "};

 private:
  std::set<std::pair<std::string, std::string>> printed_;
};

}  // namespace nanscope::compat
