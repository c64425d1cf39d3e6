#include "tools/compat/gpu_fpx/gpu_fpx.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "tools/compat/probe/select_formats.h"

namespace nanscope::compat {
namespace {

using arithmetic::Format;

// With the forms that Blackwell gives the same operations.
bool is_known(sass::Op op) {
  using enum sass::Op;
  constexpr std::array kKnown{FADD, FMUL, FFMA, MUFU,  FMNMX, FSEL,  FSET,  FSETP, FCHK,
                              DADD, DMUL, DFMA, DSETP, FADD2, FMUL2, FFMA2, FMNMX3};
  return std::ranges::count(kKnown, op) != 0;
}

void change_format(arithmetic::FloatOperand& operand, Format format) {
  operand.format = format;
  for (arithmetic::Value& element : operand.elements) element.format = format;
}

}  // namespace

Survey GpuFpx::survey(const rewrite::Program& program, std::span<const rewrite::Index> chosen) const {
  Survey survey;
  SelectFormats selects(program);
  for (const rewrite::Index index : chosen) {
    const sass::Instruction& instruction = program.instructions[index];
    std::optional<arithmetic::FloatOperands> operands =
        is_known(instruction.op) ? arithmetic::float_operands(instruction) : std::nullopt;
    if (!operands || operands->sources.empty()) continue;
    const std::optional<Format> format =
        instruction.op == sass::Op::FSEL ? selects.at(index) : operands->sources.front().format;
    if (!format || (format != Format::F32 && format != Format::F64)) continue;
    if (operands->result) change_format(*operands->result, *format);
    for (arithmetic::FloatOperand& source : operands->sources) change_format(source, *format);
    add_readings(survey, index, instruction, *operands);
  }
  return survey;
}

void GpuFpx::greet() {
  log_.print("Initializing GPU context...");
  for (const KernelList* list : {&lists.only, &lists.skipped}) {
    if (list->missing) Log(stderr, "").print(fmt::format("No {} !", list->file));
  }
  if (!lists.only.names.empty()) {
    log_.print("Will only instrument the kernels you specify in " + lists.only.file);
  } else if (!lists.skipped.names.empty()) {
    log_.print("Won't instrument the kernels you specify in " + lists.skipped.file);
  } else {
    log_.print("Instrument all kernels.");
  }
}

void GpuFpx::announce(std::string_view kernel) {
  log_.print_unprefixed(fmt::format("Running #GPU-FPX: kernel [{}] ...", kernel));
}

void GpuFpx::warn(std::string_view what) { Log(stderr, "nanscope: warning: ").print(what); }

std::string GpuFpx::location(const Observation& observation) {
  if (observation.source == nullptr) return fmt::format("/unknown_path in [{}]:0", observation.kernel.short_name);
  return fmt::format("{}:{}", observation.source->file, observation.source->line);
}

bool GpuFpx::print_once(const Observation& observation, const std::string& line) {
  const bool is_new = printed_.emplace(observation.kernel.short_name, line).second;
  if (is_new) log_.print_unprefixed(line);
  return is_new;
}

}  // namespace nanscope::compat
