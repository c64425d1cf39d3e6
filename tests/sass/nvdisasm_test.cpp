// Every target's tables against NVIDIA's disassembler.
#include "sass/judge/nvdisasm.h"

#include <algorithm>
#include <filesystem>
#include <random>
#include <set>

#include <gmock/gmock.h>

#include "cubin/cubin.h"
#include "cubin/fatbin.h"
#include "sass/judge/samples.h"
#include "sass/launch_constants.h"
#include "support/error.h"

namespace nanscope::sass::judge {
namespace {

using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

// The toolkit's, or else every file in the folder NANSCOPE_TEST_LIBRARIES.
std::vector<std::string> library_paths() {
  std::vector<std::string> paths;
  if (const char* folder = std::getenv("NANSCOPE_TEST_LIBRARIES")) {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) paths.push_back(entry.path());
    std::ranges::sort(paths);
    return paths;
  }
  for (const char* library :
       {"cublas", "cublasLt", "cudnn_adv", "cudnn_cnn", "cudnn_engines_precompiled", "cudnn_engines_runtime_compiled",
        "cudnn_graph", "cudnn_ops", "cufft", "curand", "cusolver", "cusparse", "nccl"}) {
    paths.push_back(fmt::format("{}/lib64/lib{}.so", NANSCOPE_CUDA_ROOT, library));
  }
  return paths;
}

class Target : public ::testing::TestWithParam<int> {
 protected:
  std::string compiled(const std::string& name, bool is_specific = true) const {
    return fmt::format("{}/{}.sm_{}{}.cubin", NANSCOPE_TEST_CUBINS, name, sm_.number,
                       is_specific && sm_.number >= 90 ? "a" : "");
  }

  // Up to `cubins` from each installed library, none larger than `bytes`.
  Survey survey_libraries(size_t cubins, uint64_t bytes) const {
    Survey survey(sm_);
    std::mt19937 random(sm_.number);
    for (const std::string& path : library_paths()) {
      if (!std::filesystem::exists(path)) continue;
      const cubin::MappedFile file(path);
      std::vector<cubin::PackedCubin> found = cubin::find_cubins(file.bytes());
      std::erase_if(
          found, [&](const cubin::PackedCubin& packed) { return packed.sm != sm_ || packed.unpacked_bytes > bytes; });
      std::shuffle(found.begin(), found.end(), random);
      found.resize(std::min(found.size(), cubins));
      for (const cubin::PackedCubin& packed : found) survey.add_cubin(cubin::unpack(packed));
    }
    return survey;
  }

  // Those that use a scoreboard, each with the barrier that the rewriter would give it.
  std::vector<Word> with_barriers(const std::vector<Word>& words) const {
    const RegisterSet registers = RegisterSet::range(0, predicate_slot(0));
    std::vector<Word> changed;
    for (const Word word : words) {
      const Instruction instruction = decode(word, sm_);
      if (!uses_scoreboard(instruction)) continue;
      if (!instruction.writes.empty()) {
        changed.push_back(with_control(word, {.write_barrier = 1}));
      } else if (instruction.reads.intersects(registers)) {
        changed.push_back(with_control(word, {.read_barrier = 1}));
      }
    }
    return changed;
  }

  // The constants that a kernel of blank.cu reads from bank 0.
  std::vector<int64_t> constants_read_by(const char* kernel) const {
    const cubin::MappedFile file(compiled("blank"));
    const cubin::Cubin cubin(file.bytes());
    std::vector<int64_t> offsets;
    for (const Word word : cubin.function(cubin.find(kernel).value()).code) {
      for (const Operand& operand : decode(word, sm_).operands) {
        if (operand.kind == OperandKind::Constant && operand.bank == 0) offsets.push_back(operand.value);
      }
    }
    return offsets;
  }

  Sm sm_{GetParam()};
  Nvdisasm nvdisasm_{NANSCOPE_NVDISASM, sm_};
};

// Those that share most of another target's tables.
class Sibling : public Target {};

INSTANTIATE_TEST_SUITE_P(Sm, Target, ::testing::Values(75, 80, 86, 89, 90, 100, 120),
                         ::testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Sm, Sibling, ::testing::Values(87, 88, 103, 121), ::testing::PrintToStringParamName());

TEST_P(Target, EveryLayoutPrintsReadsAndWritesAsNvdisasmSays) {
  const std::vector<Word> words = random_words(sm_, 2, 1);
  std::vector<Word> accepted;

  EXPECT_THAT(text_differences(nvdisasm_, sm_, words, &accepted), IsEmpty());
  EXPECT_THAT(effect_differences(nvdisasm_, sm_, accepted, compiled("blank")), IsEmpty());
  const std::vector<Word> guarded = with_barriers(accepted);
  const std::vector<std::optional<std::string>> texts = nvdisasm_.texts(guarded);
  for (size_t i = 0; i < guarded.size(); ++i) EXPECT_TRUE(texts[i]) << to_string(decode(guarded[i], sm_), sm_);
  // The tables allow some mixtures of modifiers that nvdisasm does not, mostly of textures.
  EXPECT_GT(accepted.size(), words.size() * 9 / 10);
}

TEST_P(Target, CompiledCodeDecodesAsNvdisasmSays) {
  Survey survey = survey_libraries(2, 1U << 20U);
  survey.add_cubin(cubin::MappedFile(compiled("features")).bytes());
  if (sm_ == Sm{80} || sm_ == Sm{90} || sm_ == Sm{120}) {
    survey.add_cubin(cubin::MappedFile(compiled("features_uniform")).bytes());
  }
  if (sm_ == Sm{90}) survey.add_cubin(cubin::MappedFile(compiled("features_debug", false)).bytes());
  std::vector<Word> accepted;

  EXPECT_THAT(text_differences(nvdisasm_, sm_, survey.forms(), &accepted), IsEmpty());
  EXPECT_THAT(survey.timing_differences(), IsEmpty());
  EXPECT_GT(accepted.size(), 200);
}

// The other way round: libraries make kernels at run time, with conversions that no file of theirs holds.
TEST_P(Target, EveryConversionThatNvdisasmKnowsDecodes) {
  // Before sm_86, nvdisasm ignores the top bit of the source's type.
  const Field types = split(bits(75, 77), sm_ < Sm{86} ? bits(84, 85) : bits(84, 86));
  std::vector<Word> words;
  for (const uint64_t opcode : {0x304, 0x310, 0x305, 0x311, 0x306, 0x312, 0x307, 0x313}) {
    for (uint64_t pair = 0; pair <= types.largest(); ++pair) {
      const Bits operands = bits(16, 23).place(2) | bits(32, 39).place(4) | field::kGuard.place(kPT);
      words.push_back(with_control(word_of(field::kOpcode.place(opcode) | operands | types.place(pair)), {}));
    }
  }
  const std::vector<std::optional<std::string>> texts = nvdisasm_.texts(words);
  std::set<std::string> theirs;
  std::set<std::string> ours;
  for (size_t i = 0; i < words.size(); ++i) {
    if (!texts[i]) continue;
    theirs.insert(*texts[i]);
    try {
      ours.insert(to_string(decode(words[i], sm_), sm_, 0));
    } catch (const Error&) {  // Another word may have the same text.
    }
  }

  EXPECT_THAT(theirs, ::testing::Contains("F2F.F32.F16 R2, R4"));
  EXPECT_EQ(ours, theirs);
}

TEST(SparseProduct, MayHaveTheFourthReuseFlag) {
  constexpr Sm kSm{90};
  const Instruction half = decode({.low = 0x0000028c8804723c, .high = 0x256fe20000045a04}, kSm);
  const Instruction integer = decode({.low = 0x000008908c047237, .high = 0x25efe20000645504}, kSm);

  EXPECT_EQ(half.op, Op::HMMA);
  EXPECT_EQ(to_string(integer, kSm, 0), "IMMA.SP.16864.S8.S8.SAT R4, R140.reuse.ROW, R144.COL, R4, R8, 0x0");
  EXPECT_EQ(without_reuse(half).high, 0x016fe20000045a04);
  EXPECT_EQ(without_reuse(integer).high, 0x01efe20000645504);
}

TEST(SparseProduct, OfAWarpgroupMayHaveItsMetadataInTheLibrarysLayout) {
  constexpr Sm kSm{90};
  const Instruction half = decode({.low = 0x0be09d00141879f0, .high = 0x000fde0008701e18}, kSm);
  const Instruction integer = decode({.low = 0x02003800101879f1, .high = 0x000fe20008041618}, kSm);

  EXPECT_EQ(to_string(half, kSm), "HGMMA.SP.REGOFFSET.64x256x32.F32.BF16 R24, gdesc[UR20], R24, R157, 0x0");
  EXPECT_EQ(to_string(integer, kSm), "IGMMA.SP.REGOFFSET.64x64x64.S8.S8 R24, gdesc[UR16], R24, R56, gsb0");
  EXPECT_EQ(half.writes, RegisterSet::range(register_slot(24), 128));
}

TEST(WideLoad, WritesOnlyTheWordsOfItsMask) {
  constexpr Sm kSm{100};
  const Instruction load = decode({.low = 0x6600011a0208797e, .high = 0x000ee2000812180a}, kSm);

  EXPECT_EQ(to_string(load, kSm), "LDG.E.ENL2.256 R10, R8, desc[UR26][R2.64+0x20], 0x33");
  EXPECT_EQ(load.writes, RegisterSet::range(register_slot(8), 4));
}

TEST(Widening, ToBf16IsKnownOnlyWithScalesOfOne) {
  constexpr Sm kSm{120};
  constexpr uint64_t kHigh = 0x084fe40002001607;

  EXPECT_EQ(to_string(decode({.low = 0x00007f7f00037e3e, .high = kHigh}, kSm), kSm),
            "F2FP.BF16.E4M3.UNPACK_B R3, R7.reuse, 4.5736980577097704378e-41.H0");
  EXPECT_THROW(decode({.low = 0x00007f8000037e3e, .high = kHigh}, kSm), Error);
}

TEST(TensorMemoryLoad, MayAlsoGiveAStatistic) {
  constexpr Sm kSm{103};
  const Word word{.low = 0x00000004060475ee, .high = 0x004e2200080c001e};
  const Nvdisasm nvdisasm(NANSCOPE_NVDISASM, kSm);

  EXPECT_EQ(to_string(decode(word, kSm), kSm), "LDTM.STAT.x2.MINABS.F32.NAN R6, R4, tmem[UR4]");
  EXPECT_EQ(decode(word, kSm).writes, RegisterSet::range(register_slot(4), 3));
  EXPECT_THAT(effect_differences(nvdisasm, kSm, {&word, 1}, NANSCOPE_TEST_CUBINS "/blank.sm_103a.cubin"), IsEmpty());
  EXPECT_THROW(decode(word, Sm{100}), Error);
}

TEST_P(Target, LaunchConstantsAreWhereTheCompilerReadsThem) {
  EXPECT_THAT(constants_read_by("grid_id"),
              IsSupersetOf({stack_top_offset(sm_), grid_id_offset(sm_), first_parameter_offset(sm_)}));
  EXPECT_THAT(constants_read_by("constant_base"), IsSupersetOf({constant_base_offset(sm_)}));
}

TEST_P(Target, EncodesWhatTheRewriterInserts) {
  using enum Mod;
  std::vector<Word> words;
  std::vector<std::optional<std::string>> expected;
  const auto expect = [&](const std::string& text, Op op, const std::vector<Mod>& modifiers,
                          const std::vector<Operand>& operands, Guard guard = {}) {
    words.push_back(encode(sm_, op, modifiers, operands, guard));
    expected.emplace_back(text);
  };
  const char* const weak = sm_ == Sm{75} ? ".SYS" : "";
  const Operand pointer = memory(reg(2, 2), 8);
  const Operand infinity = imm(0x7f800000);
  Operand upper_half = reg(3);
  upper_half.swizzle = Swizzle::H1H1;

  expect("@!P2 BRA 0x50", Op::BRA, {}, {target(0x40)}, {.index = 2, .negated = true});
  expect("RET.REL.NODEC R4 0x0", Op::RET, {NODEC, REL}, {reg(4), target(-0x20)});
  if (sm_ >= Sm{90}) expect("@P0 BRA.U.ANY 0x10", Op::BRA, {U, ANY}, {target(-0x20)}, {.index = 0});
  expect("NOP", Op::NOP, {}, {});
  expect("BPT.TRAP 0x1", Op::BPT, {TRAP}, {imm(1)});
  expect("MOV R1, R2", Op::MOV, {}, {reg(1), reg(2)});
  expect("MOV R1, 0xffffffff", Op::MOV, {}, {reg(1), imm(0xffffffff)});
  expect("MOV R1, UR4", Op::MOV, {}, {reg(1), ureg(4)});
  if (sm_ < Sm{100}) expect("MOV R1, c[0x0][0x28]", Op::MOV, {}, {reg(1), constant(0, 0x28)});
  expect("LDC.64 R2, c[0x3][0x30]", Op::LDC, {k64}, {reg(2), constant(3, 0x30)});
  expect("UMOV UR5, 0x7", Op::UMOV, {}, {ureg(5), imm(7)});
  expect("S2R R0, SR_LTMASK", Op::S2R, {}, {reg(0), special(SpecialRegister::LTMASK)});
  expect("S2R R0, SR_CTAID.Z", Op::S2R, {}, {reg(0), special(SpecialRegister::CTAID_Z)});
  expect("FADD.FTZ R0, -R1, |UR4|", Op::FADD, {FTZ}, {reg(0), negated(reg(1)), absolute(ureg(4))});
  expect("FMUL R0, R1, 0.5", Op::FMUL, {}, {reg(0), reg(1), imm(0x3f000000)});
  expect("FFMA R0, R1, RZ, R0", Op::FFMA, {}, {reg(0), reg(1), reg(kRZ), reg(0)});
  expect("FMNMX R0, |R1|, R2, !PT", Op::FMNMX, {}, {reg(0), absolute(reg(1)), reg(2), negated(pred(kPT))});
  expect("FSEL R0, R1, +INF, P3", Op::FSEL, {}, {reg(0), reg(1), infinity, pred(3)});
  expect("FSETP.GEU.OR P1, PT, |R4|, +INF, P1", Op::FSETP, {OR, GEU}, {pred(1), absolute(reg(4)), infinity, pred(1)});
  expect("FSETP.NAN.AND P1, PT, R4, UR6, PT", Op::FSETP, {kNAN}, {pred(1), reg(4), ureg(6)});
  expect("DADD R2, R4, -R6", Op::DADD, {}, {reg(2), reg(4), negated(reg(6))});
  expect("DMUL R2, R4, 2", Op::DMUL, {}, {reg(2), reg(4), imm(0x40000000)});
  expect("DSETP.LT.AND P0, PT, |R2|, +INF, PT", Op::DSETP, {LT, AND}, {pred(0), absolute(reg(2)), imm(0x7ff00000)});
  expect("MUFU.LG2 R0, |R1|", Op::MUFU, {LG2}, {reg(0), absolute(reg(1))});
  expect("FRND.F64.TRUNC R2, R4", Op::FRND, {TRUNC, F64}, {reg(2), reg(4)});
  expect("F2F.F32.F64 R0, R2", Op::F2F, {F32, F64}, {reg(0), reg(2)});
  expect("F2F.F64.F32 R2, R0", Op::F2F, {F64, F32}, {reg(2), reg(0)});
  expect("HADD2.F32 R0, -RZ, R3.H1_H1", Op::HADD2, {F32}, {reg(0), negated(reg(kRZ)), upper_half});
  expect("HSETP2.GEU.AND P0, P1, |R2|, +INF, 1, PT", Op::HSETP2, {GEU},
         {pred(0), pred(1), absolute(reg(2)), imm(0x7c003c00)});
  expect("PRMT R0, R1, 0x1044, RZ", Op::PRMT, {}, {reg(0), reg(1), imm(0x1044), reg(kRZ)});
  expect("SEL R0, RZ, 0x1, !P0", Op::SEL, {}, {reg(0), reg(kRZ), imm(1), negated(pred(0))});
  expect("ISETP.GT.U32.AND P0, PT, R1, UR4, PT", Op::ISETP, {U32, GT, AND}, {pred(0), reg(1), ureg(4)});
  expect(sm_ < Sm{100} ? "IADD3 R1, R1, -0x10, RZ" : "IADD3 R1, PT, PT, R1, -0x10, RZ", Op::IADD3, {},
         {reg(1), reg(1), imm(0xfffffff0), reg(kRZ)});
  expect("IMAD.WIDE.U32 R2, R0, 0x18, R2", Op::IMAD, {WIDE, U32}, {reg(2), reg(0), imm(0x18), reg(2)});
  expect("IMAD.SHL.U32 R0, R1, 0x4, RZ", Op::IMAD, {U32}, {reg(0), reg(1), imm(4), reg(kRZ)});
  expect("LEA R0, R1, R2, 0x3", Op::LEA, {}, {reg(0), reg(1), reg(2), imm(3)});
  expect("LOP3.LUT R0, R1, 0xff, RZ, 0xc0, !PT", Op::LOP3, {LUT}, {reg(0), reg(1), imm(0xff), reg(kRZ), imm(0xc0)});
  expect("PLOP3.LUT P0, PT, P1, !P2, PT, 0x80, 0x0", Op::PLOP3, {LUT},
         {pred(0), pred(kPT), pred(1), negated(pred(2)), pred(kPT), imm(0x80), imm(0)});
  expect("SHF.R.U32.HI R0, RZ, 0x17, R1", Op::SHF, {R, U32, HI}, {reg(0), reg(kRZ), imm(0x17), reg(1)});
  expect("P2R R0, PR, RZ, 0x7f", Op::P2R, {}, {reg(0), reg(kRZ), imm(0x7f)});
  expect("R2P PR, R0, 0x7f", Op::R2P, {}, {reg(0), imm(0x7f)});
  expect("VOTE.ANY P0, P1", Op::VOTE, {ANY}, {pred(0), pred(1)});
  expect("MATCH.ANY R0, R1", Op::MATCH, {ANY}, {reg(0), reg(1)});
  expect("STL.64 [R1+-0x8], R2", Op::STL, {k64}, {memory(reg(1), -8), reg(2)});
  expect("LDL R2, [R1+-0x4]", Op::LDL, {}, {reg(2), memory(reg(1), -4)});
  expect("MEMBAR.SC.SYS", Op::MEMBAR, {SC, SYS}, {});
  expect(fmt::format("LDG.E{} R0, [R2+0x8]", weak), Op::LDG, {E}, {reg(0), pointer});
  expect("LDG.E.STRONG.GPU R0, [R2+0x8]", Op::LDG, {E, STRONG, GPU}, {reg(0), pointer});
  expect("STG.E.64.STRONG.SYS [R2+0x8], R4", Op::STG, {STRONG, SYS, E, k64}, {pointer, reg(4)});
  expect("ATOMG.E.EXCH.STRONG.GPU PT, R0, [R2+0x8], R4", Op::ATOMG, {E, EXCH, STRONG, GPU}, {reg(0), pointer, reg(4)});

  EXPECT_EQ(nvdisasm_.texts(words), expected);
}

TEST_P(Sibling, EveryLayoutPrintsAsNvdisasmSays) {
  const std::vector<Word> words = random_words(sm_, 1, 1);
  std::vector<Word> accepted;

  EXPECT_THAT(text_differences(nvdisasm_, sm_, words, &accepted), IsEmpty());
  EXPECT_GT(accepted.size(), words.size() * 9 / 10);
}

// The full sweep, under the ctest label `full`.
void expect_agreement(const Survey& survey, const Nvdisasm& nvdisasm, Sm sm, std::vector<Word>& accepted) {
  const std::vector<Word> forms = survey.forms();
  EXPECT_THAT(text_differences(nvdisasm, sm, forms, &accepted), IsEmpty());
  EXPECT_THAT(survey.timing_differences(), IsEmpty());
  // Also those that nvdisasm refuses: the GPU runs them.
  for (const Word word : forms) EXPECT_NO_THROW(EXPECT_TRUE(survives_round_trip(decode(word, sm), sm)));
  fmt::print("sm_{}: {} instructions in {} forms, of which {} agree\n", sm.number, survey.instructions(), forms.size(),
             accepted.size());
}

TEST_P(Target, DISABLED_EveryLibraryInstructionDecodesAsNvdisasmSays) {
  const Survey survey = survey_libraries(SIZE_MAX, UINT64_MAX);
  if (survey.instructions() == 0) GTEST_SKIP() << "no library has code for this target";
  std::vector<Word> accepted;
  expect_agreement(survey, nvdisasm_, sm_, accepted);
  EXPECT_THAT(effect_differences(nvdisasm_, sm_, accepted, compiled("blank")), IsEmpty());
}

TEST_P(Sibling, DISABLED_EveryLibraryInstructionDecodesAsNvdisasmSays) {
  const Survey survey = survey_libraries(SIZE_MAX, UINT64_MAX);
  if (survey.instructions() == 0) GTEST_SKIP() << "no library has code for this target";
  std::vector<Word> accepted;
  expect_agreement(survey, nvdisasm_, sm_, accepted);
}

}  // namespace
}  // namespace nanscope::sass::judge
