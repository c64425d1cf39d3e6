// Rewrites and verifies a sample of the Blackwell kernels in some libraries, and fails if any is refused or has a gap.
//
//   verify_sample STRIDE FILE...
//
// Kernels are grouped by their library, their target, and the set of rare forms that they use. The first of each group
// is taken, and then one in every STRIDE.
#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "arithmetic/semantics.h"
#include "cubin/cubin.h"
#include "cubin/fatbin.h"
#include "probes/twin_plan.h"
#include "sass/table.h"

namespace nanscope {
namespace {

using sass::Op;

constexpr sass::Sm kFirstBlackwell{100};

// Each is an opcode and its modifiers.
using Forms = std::set<std::pair<Op, std::vector<sass::Mod>>>;

struct Tally {
  size_t kernels = 0;
  size_t groups = 0;
  size_t taken = 0;
  size_t verified = 0;
  size_t with_tensor_memory = 0;
};

bool is_rare(const sass::Layout& layout) {
  const bool is_wide_load = layout.op == Op::LDG && layout.operands.size() > 1 && layout.operands[1].is_result &&
                            layout.operands[0].kind == sass::OperandKind::Register;
  return is_wide_load || layout.op == Op::F2FP || layout.op == Op::CREDUX || layout.op == Op::LDTM ||
         layout.op == Op::UTCIMMA || arithmetic::is_float_product_in_tensor_memory(layout.op);
}

Forms rare_forms(const cubin::Cubin& cubin, cubin::FunctionId kernel) {
  const sass::Table& table = sass::Table::of(cubin.sm());
  Forms forms;
  for (const sass::Word word : cubin.function(kernel).code) {
    const auto layouts = table.with_opcode(sass::field::kOpcode.read(sass::bits_of(word)));
    if (layouts.empty() || !is_rare(table.layouts()[layouts.front()])) continue;
    const sass::Instruction instruction = sass::decode(word, cubin.sm());
    forms.emplace(instruction.op, std::vector(instruction.modifiers.begin(), instruction.modifiers.end()));
  }
  return forms;
}

void verify_kernel(const cubin::Cubin& cubin, cubin::FunctionId kernel) {
  const auto anywhere = [](std::string_view) { return std::optional<uint64_t>(0x7f05'0000'0000); };
  const probes::TwinPlan plan(cubin, kernel, {.verify = true});
  plan.build_twin({.channel = 0x7f01'0000'0000,
                   .channel_state = 0x7f02'0000'0000,
                   .counters = 0x7f03'0000'0000,
                   .constant_bank = 0x7f04'0000'0000,
                   .original = {.variable = anywhere, .function = anywhere}});
  if (!plan.gaps().empty()) throw std::runtime_error(plan.gaps().front());
}

void sample_library(const std::string& path, size_t stride, std::map<int, Tally>& tallies) {
  const cubin::MappedFile file(path);
  std::map<std::pair<int, Forms>, size_t> seen;
  for (const cubin::PackedCubin& packed : cubin::find_cubins(file.bytes())) {
    if (packed.sm < kFirstBlackwell || !sass::is_supported(packed.sm)) continue;
    const std::vector<std::byte> image = cubin::unpack(packed);
    const cubin::Cubin cubin(image);
    Tally& tally = tallies[packed.sm.number];
    for (const cubin::FunctionId kernel : cubin.kernels()) {
      const Forms forms = rare_forms(cubin, kernel);
      const size_t position = seen[{packed.sm.number, forms}]++;
      ++tally.kernels;
      tally.groups += position == 0 ? 1 : 0;
      if (position % stride != 0) continue;
      ++tally.taken;
      try {
        verify_kernel(cubin, kernel);
        ++tally.verified;
        tally.with_tensor_memory += std::ranges::count(forms, Op::LDTM, &Forms::value_type::first) != 0 ? 1 : 0;
      } catch (const std::exception& error) {
        fmt::print(stderr, "{}: sm_{}: {}: {}\n", path, packed.sm.number, cubin.name(kernel), error.what());
      }
    }
  }
}

bool sample_libraries(size_t stride, std::span<char* const> paths) {
  if (stride == 0) throw std::invalid_argument("the stride must be positive");
  std::map<int, Tally> tallies;
  for (const char* path : paths) sample_library(path, stride, tallies);
  bool all_pass = !tallies.empty();
  for (const auto& [sm, tally] : tallies) {
    fmt::print("sm_{}: {} kernels in {} groups; verified {} of {} taken, {} of them with tensor memory\n", sm,
               tally.kernels, tally.groups, tally.verified, tally.taken, tally.with_tensor_memory);
    all_pass &= tally.verified == tally.taken;
  }
  return all_pass;
}

}  // namespace
}  // namespace nanscope

int main(int count, char** arguments) try {
  if (count < 3) throw std::invalid_argument("usage: verify_sample STRIDE FILE...");
  return nanscope::sample_libraries(std::stoul(arguments[1]), {arguments + 2, arguments + count}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
