#include "selftest/kernels.h"

#include <fmt/format.h>

namespace nanscope::selftest {
namespace {

constexpr int kLiveValues = 40;

// Keeps more values live than there are registers, through a loop that splits each warp, and ends in a shuffle.
std::string crowded_loop() {
  std::string text;
  for (int i = 0; i < kLiveValues; ++i) text += fmt::format("mul.f32 v{}, x, {}.0;\n", i, i + 2);
  text += "and.b32 n, i, 3;\nagain:\n";
  for (int i = 0; i < kLiveValues; ++i)
    text += fmt::format("fma.rn.f32 v{0}, v{1}, 0.25, v{0};\n", i, (i + 1) % kLiveValues);
  text += "setp.gt.s32 p, n, 0; sub.s32 n, n, 1; @p bra again;\nmov.f32 y, v0;\n";
  for (int i = 1; i < kLiveValues; ++i) text += fmt::format("add.f32 y, y, v{};\n", i);
  return text + "shfl.sync.bfly.b32 z, y, 1, 31, -1; add.f32 y, y, z; st.global.f32 [out], y;";
}

}  // namespace

std::string Kernel::ptx() const {
  return fmt::format(R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry {}(.param .u64 input, .param .u64 output) {} {{
.reg .pred p;
.reg .b16 h;
.reg .b32 i, n, w<3>;
.reg .b64 in, out;
.reg .f32 x, y, z, v<{}>;
.reg .f64 d;
ld.param.u64 in, [input]; ld.param.u64 out, [output];
mov.u32 i, %tid.x; mov.u32 n, %ctaid.x; mad.lo.u32 i, n, {}, i;
mad.wide.u32 in, i, 4, in; mad.wide.u32 out, i, 8, out;
ld.global.f32 x, [in];
{}
ret;
}}
)",
                     name, few_registers ? ".maxnreg 32" : "", kLiveValues, kThreads, body);
}

std::vector<Kernel> kernels() {
  const std::string give_y = " st.global.f32 [out], y;";
  const std::string give_d = " st.global.f64 [out], d;";
  const std::string pack_x = "cvt.rn.f16.f32 h, x; mov.b32 w0, {h, h};";
  return {
      {"healthy_routines", "none", "-", 0, "sqrt.rn.f32 y, x; add.f32 z, x, 2.0; div.rn.f32 y, y, z;" + give_y},
      {"healthy_large_values", "none", "-", 1e30F, crowded_loop(), true},
      // Before any infinity is stored: after that, one from the tensor cores counts as passed on.
      {"f16_tensor_core", "inf", "f16", 300,
       pack_x + "mov.b32 n, 0; mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {w1, w2}, {w0, n}, {w0}, {n, n};"
                "st.global.v2.b32 [out], {w1, w2};"},
      {"f32_overflow", "inf", "f32", 1e30F, "mul.f32 y, x, x;" + give_y},
      {"f32_overflow_with_spills", "inf", "f32", 1e30F,
       crowded_loop().append("mul.f32 y, x, x; st.global.f32 [out+4], y;"), true},
      {"f32_zero_by_zero", "nan", "f32", 0, "add.f32 z, x, x; div.rn.f32 y, x, z;" + give_y},
      {"f32_by_zero", "div0", "f32", 0, "rcp.rn.f32 y, x;" + give_y},
      {"f32_negative_root", "nan", "f32", -1, "sqrt.rn.f32 y, x;" + give_y},
      {"f64_overflow", "inf", "f64", 1e30F, "cvt.f64.f32 d, x; mul.f64 d, d, 1e300;" + give_d},
      {"f16_overflow", "inf", "f16", 300, pack_x + "mul.f16x2 w0, w0, w0; st.global.b32 [out], w0;"},
      {"f16_narrowing", "inf", "f16", 1e5F, "cvt.rn.f16.f32 h, x; st.global.b16 [out], h;"},
  };
}

}  // namespace nanscope::selftest
