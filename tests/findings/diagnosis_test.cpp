#include <random>

#include "findings/first_error.h"
#include "findings/fixture.h"
#include "report/json.h"
#include "report/text.h"

namespace nanscope::test {
namespace {

using findings::Step;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(Diagnosis, ABirthCountsOnlyIfItsOwnStoreSawIt) {
  const uint32_t kept = k.birth(Operation::Sqrt, 1, 10);
  const uint32_t idle = k.birth(Operation::Sqrt, 1, 11);
  const uint32_t store = k.store(12, {kept});
  k.store(13, {idle});
  run.write(k.record);
  run.see(1, idle, ExceptionClass::Nan, {-2});
  run.see(1, kept, ExceptionClass::Nan, {-3.8e-6F});
  run.see(1, store, ExceptionClass::Nan);

  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :10", "note nan born discarded :11"));
  EXPECT_EQ(first().message, "NaN from sqrt of -3.8e-06");
  EXPECT_EQ(first().steps.at(0).place.source.line, 12);
}

TEST_F(Diagnosis, AChoiceLetsAValueThroughOnlyInLaunchesWhereItWasSeenTo) {
  const uint32_t divide = k.birth(Operation::Divide, 2, 10);
  const uint32_t select = k.select(11, {divide});
  k.bulk_store(select);
  run.write(k.record);
  run.see(3, divide, ExceptionClass::Pole, {3, 0});
  run.see(4, select, ExceptionClass::Infinity);
  EXPECT_THAT(briefs(), ElementsAre("note div0 born discarded :10"));

  for (const uint64_t launch : {100, 101})
    run.see(launch, divide, ExceptionClass::Pole, {static_cast<float>(launch), 0});
  for (const uint64_t launch : {101, 100}) run.see(launch, select, ExceptionClass::Infinity);
  EXPECT_THAT(briefs(), ElementsAre("error div0 born stored :10"));
  EXPECT_EQ(first().place.launch, 100);
  EXPECT_EQ(first().message, "division by zero: 100 / 0");
  EXPECT_TRUE(first().steps.at(0).inferred);
}

TEST_F(Diagnosis, AStoredInfinityDoesNotMakeANanStored) {
  const uint32_t root = k.birth(Operation::Sqrt, 1, 10);
  const uint32_t compare = k.swallow(11, {root});
  const uint32_t store = k.store(12, {root});
  run.write(k.record);
  run.see(1, root, ExceptionClass::Nan, {-1});
  run.see(1, store, ExceptionClass::Infinity);
  run.see(1, compare, ExceptionClass::Nan);

  EXPECT_THAT(briefs(), ElementsAre("warning nan born swallowed :10"));
  EXPECT_EQ(first().steps.at(0).place.source.line, 11);
  EXPECT_EQ(first().steps.at(0).place.instruction, "FFMA R0, R3, -R5, 1");
}

TEST_F(Diagnosis, AnOverflowRanksBeforeTheNanThatItBecame) {
  const uint32_t exp = k.birth(Operation::Exp, 1, 10);
  const uint32_t divide = k.birth(Operation::Divide, 2, 11, {exp});
  const uint32_t store = k.store(12, {divide});
  run.write(k.record);
  run.see(1, divide, ExceptionClass::Nan, {kInf, kInf});
  run.see(1, store, ExceptionClass::Nan);
  run.see(1, exp, ExceptionClass::Infinity, {93.1F});

  EXPECT_THAT(briefs(), ElementsAre("error inf born became :10", "error nan born stored :11"));
  EXPECT_EQ(first().message, "exp overflowed: the argument was 93.1");
  EXPECT_EQ(first().steps.at(0).text, "NaN from inf / inf");
  EXPECT_FALSE(first().steps.at(0).inferred);
}

TEST_F(Diagnosis, AnInfinityDoesNotGetPastAReciprocal) {
  const uint32_t square = k.birth(Operation::Multiply, 2, 10);
  const uint32_t reciprocal = k.add({.role = Role::Swallow, .operation = Operation::Reciprocal}, 1, 11, {square});
  k.bulk_store(reciprocal);
  run.write(k.record);
  run.see(1, square, ExceptionClass::Infinity, {1e30F, 1e30F});
  run.see(1, reciprocal, ExceptionClass::Infinity, {kInf});
  EXPECT_THAT(briefs(), ElementsAre("warning inf born swallowed :10"));
}

TEST_F(Diagnosis, SharedMemoryIsTransitUnlessNothingPutTheValueThere) {
  const uint32_t root = k.birth(Operation::Sqrt, 1, 10);
  const uint32_t put = k.store(11, {root}, Space::Shared);
  const uint32_t get = k.entry(Source::Shared, 12, {put});
  const uint32_t store = k.store(13, {get});
  run.write(k.record);
  for (const uint32_t site : {root, get, store}) run.see(1, site, ExceptionClass::Nan, {-1});
  EXPECT_THAT(briefs(), ElementsAre("error nan loaded stored :12", "note nan born discarded :10"));

  run.see(1, put, ExceptionClass::Nan);
  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :10"));
}

TEST_F(Diagnosis, TwoEntriesOnALoopDoNotExplainEachOtherAway) {
  const uint32_t a = k.entry(Source::Local, 10);
  const uint32_t b = k.entry(Source::Local, 11, {a});
  k.record.flow.successors[b].push_back(a);
  const uint32_t store = k.store(12, {b});
  run.write(k.record);
  for (const uint32_t site : {a, b, store}) run.see(1, site, ExceptionClass::Nan);
  EXPECT_THAT(briefs(), ElementsAre("error nan loaded stored :10"));
}

TEST_F(Diagnosis, ALoadedNanIsAFindingUntilAStoredOneExplainsIt) {
  const uint32_t root = k.birth(Operation::Divide, 2, 10);
  const uint32_t out = k.store(11, {root});
  const uint32_t load = later.entry(Source::Global, 20);
  const uint32_t store = later.store(21, {load});
  run.write(k.record);
  run.write(later.record);
  for (const uint64_t launch : {5, 9}) {
    for (const uint32_t site : {load, store}) run.see(launch, site, ExceptionClass::Nan);
  }
  EXPECT_THAT(briefs(), ElementsAre("error nan loaded stored :20"));

  // Another stream's events come late.
  for (const uint32_t site : {root, out}) run.see(2, site, ExceptionClass::Nan, {0, 0});
  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :10"));
  const Step last = first().steps.back();
  EXPECT_EQ(last.what, Step::What::LastSeen);
  EXPECT_EQ(last.place.launch, 9);
  EXPECT_TRUE(last.inferred);
}

TEST_F(Diagnosis, SuppliedValuesAreNotesButWhatIsBornOfThemIsNot) {
  const uint32_t mask = k.entry(Source::Global, 10);
  const uint32_t literal = k.entry(Source::Literal, 11);
  const uint32_t subtract = k.birth(Operation::Add, 2, 12, {mask});
  k[subtract].arguments[1].negated = true;
  const uint32_t compare = k.swallow(13, {literal});
  const uint32_t store = k.store(14, {mask, subtract});
  run.write(k.record);
  for (const uint32_t site : {mask, store}) run.see(1, site, ExceptionClass::Infinity, {-kInf});
  for (const uint32_t site : {literal, compare, subtract, store}) run.see(1, site, ExceptionClass::Nan, {-kInf, -kInf});

  EXPECT_THAT(briefs(),
              ElementsAre("error nan born stored :12", "note inf loaded stored :10", "note nan loaded swallowed :11"));
  EXPECT_EQ(first().message, "NaN from -inf - (-inf)");
  EXPECT_THAT(first().hint, HasSubstr("masked"));
}

TEST_F(Diagnosis, ASecondTensorCoreInfinityJoinsTheFirstOnesStory) {
  std::vector<uint32_t> sites;
  for (KernelSketch* gemm : {&k, &later}) {
    sites.push_back(gemm->entry(Source::TensorCore, gemm == &k ? 10 : 20));
    gemm->bulk_store(sites.back());
    run.write(gemm->record);
    run.see(sites.size(), sites.back(), ExceptionClass::Infinity, {kInf});
  }
  EXPECT_THAT(briefs(), ElementsAre("error inf born stored :10", "error inf born stored :20"));
  EXPECT_EQ(diagnose().findings.at(1).story, first().id);
}

TEST_F(Diagnosis, ALoadedSubnormalIsOneFindingFlushedOrNot) {
  const uint32_t load = k.entry(Source::Global, 10);
  const uint32_t product = k.underflow(Operation::Multiply, true, 11);
  k[product].offset = k[load].offset;
  k.store(12, {load, product});
  run.write(k.record);
  run.see(1, load, ExceptionClass::Subnormal, {0x1p-130F});
  EXPECT_THAT(briefs(), ElementsAre("warning subnormal loaded stored :10"));
  EXPECT_EQ(first().message, "the subnormal 7.34684e-40 loaded from global memory");

  run.see(1, product, ExceptionClass::Subnormal, {0x1p-130F, 0.5F});
  EXPECT_THAT(briefs(), ElementsAre("warning subnormal loaded swallowed :11"));
}

TEST_F(Diagnosis, ASaturatingCastSwallowsItsOwnOverflow) {
  const uint32_t cast = k.add({.operation = Operation::Convert, .format = Format::E4M3, .saturates = true}, 1, 10, {});
  k.bulk_store(cast);
  run.write(k.record);
  run.see(1, cast, ExceptionClass::Infinity, {1000});
  EXPECT_THAT(briefs(), ElementsAre("warning inf born swallowed :10"));
  EXPECT_EQ(first().message, "1000 does not fit in e4m3 (largest 448)");
}

TEST_F(Diagnosis, AFastDivisionIsOneOperation) {
  const uint32_t reciprocal = k.add({.operation = Operation::Reciprocal, .flushes = true}, 1, 10, {});
  const uint32_t product = k.birth(Operation::Multiply, 2, 10, {reciprocal});
  const uint32_t store = k.store(11, {product});
  run.write(k.record);
  run.see(1, reciprocal, ExceptionClass::Pole, {0});
  run.see(1, product, ExceptionClass::Nan, {0, kInf});
  run.see(1, store, ExceptionClass::Nan);
  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :10"));
  EXPECT_EQ(first().message, "NaN from 0 / 0");

  run.see(1, store, ExceptionClass::Infinity);
  EXPECT_THAT(briefs(), ElementsAre("error div0 born stored :10", "error nan born stored :10"));
}

TEST_F(Diagnosis, AFlushToZeroRanksBeforeTheDivisionThatFollows) {
  const uint32_t product = k.underflow(Operation::Multiply, true, 10);
  const uint32_t divide = later.birth(Operation::Divide, 2, 20);
  const uint32_t store = later.store(21, {divide});
  run.write(k.record);
  run.write(later.record);
  run.see(1, product, ExceptionClass::Subnormal, {0x1p-130F, 0.5F});
  for (const uint32_t site : {divide, store}) run.see(3, site, ExceptionClass::Nan, {0, 0});

  EXPECT_THAT(briefs(), ElementsAre("warning subnormal loaded became :10", "error nan born stored :20"));
  EXPECT_EQ(first().message, "the subnormal 7.34684e-40 was flushed to zero");
  EXPECT_TRUE(first().steps.at(0).inferred);
}

TEST_F(Diagnosis, ManyConsequencesOfOneOverflowStayOneShortStory) {
  const uint32_t cast = k.add({.operation = Operation::Convert, .format = Format::F16}, 1, 10, {});
  k.bulk_store(cast);
  run.write(k.record);
  run.see(1, cast, ExceptionClass::Infinity, {90112});
  for (uint32_t i = 2; i < 12; ++i) {
    KernelSketch next("next", i * 10);
    const uint32_t subtract = next.birth(Operation::Add, 2, i * 10);
    next.bulk_store(subtract);
    run.write(next.record);
    run.see(i, subtract, ExceptionClass::Nan, {kInf, -kInf});
  }
  EXPECT_THAT(briefs(),
              ElementsAre("error inf born stored :10", "error nan born stored :20", "error nan born stored :30"));
  EXPECT_EQ(first().message, "90112 does not fit in f16 (largest 65504)");
  EXPECT_EQ(diagnose().further.size(), 8);
  EXPECT_THAT(report::summary_text(diagnose(), {}), HasSubstr("probably led to /src/kernel.cu:110: error"));
  const std::string json = report::to_json(diagnose());
  EXPECT_THAT(json.substr(json.find("further_consequences")), HasSubstr("\"line\": 110"));
  EXPECT_EQ(briefs({.all = true}).size(), 11);
  // A rule for the overflow must not hide what is only inferred to follow from it.
  EXPECT_EQ(briefs({.suppressions = scratch.write("rules", "inf:*")}).size(), 10);
}

TEST_F(Diagnosis, OneLineIsOneFindingAndTwoHalvesAreOneExecution) {
  const uint32_t low = k.birth(Operation::Multiply, 2, 10);
  const uint32_t high = k.birth(Operation::Multiply, 2, 10);
  k[high].offset = k[low].offset;
  const uint32_t unrolled = k.birth(Operation::Multiply, 2, 10);
  run.write(k.record);
  run.see(1, low, ExceptionClass::Infinity, {}, 5);
  run.see(1, high, ExceptionClass::Infinity, {}, 7);
  run.see(1, unrolled, ExceptionClass::Infinity, {}, 20);
  ASSERT_EQ(briefs().size(), 1);
  EXPECT_EQ(first().count, 27);
  EXPECT_FALSE(first().count_is_lower_bound);

  run.see(2, unrolled, ExceptionClass::Infinity, {}, 2048);
  EXPECT_EQ(first().count, 2055);
  EXPECT_TRUE(first().count_is_lower_bound);
}

TEST_F(Diagnosis, ALibraryKernelIsBlamedOnEachOfTheUsersLines) {
  const uint32_t divide = k.birth(Operation::Divide, 2, 0);
  k.bulk_store(divide);
  run.write(k.record);
  const records::HostFrame library = python("/venv/lib/python3.12/site-packages/torch/_tensor.py", 99);
  run.launched(1, {.stack = {library, python("/src/a.py", 1)}});
  run.launched(2, {.stack = {python("/src/a.py", 50)}, .forward_stack = {library, python("/src/a.py", 2)}});
  run.launched(3, {.stack = {python("/src/a.py", 50)}, .capture_stack = {python("/src/a.py", 3)}});
  run.launched(4, {.stack = {python("/tmp/torchinductor_me/ab/cab.py", 77), python("/src/a.py", 50)},
                   .fused = {{"log", {python("/src/a.py", 60)}},
                             {"div", {python("/src/a.py", 4)}},
                             {"div", {python("/src/a.py", 5)}}}});
  for (const uint64_t launch : {1, 2, 3, 4}) run.see(launch, divide, ExceptionClass::Nan, {0, 0});

  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :1", "error nan born stored :2", "error nan born stored :3",
                                    "error nan born stored :4"));
  EXPECT_EQ(diagnose().findings.at(3).other_sources.at(0).line, 5);
}

TEST_F(Diagnosis, ToolkitHeadersAreNotThePlaceToLook) {
  const uint32_t site = k.birth(Operation::Add, 2, 10);
  k.record.stacks[0].insert(k.record.stacks[0].begin(),
                            {"/opt/cuda/bin/../targets/x86_64-linux/include/cuda_fp16.hpp", 2500, "__hadd"});
  run.write(k.record);
  run.see(1, site, ExceptionClass::Infinity);
  EXPECT_EQ(first().place.source.file, "/src/kernel.cu");
  EXPECT_EQ(first().device_stack.size(), 2);
}

TEST_F(Diagnosis, AKindThatIsNotCheckedIsNotReportedAndExplainsNothing) {
  const uint32_t exp = k.birth(Operation::Exp, 1, 10);
  k.bulk_store(exp);
  const uint32_t load = later.entry(Source::Global, 20);
  later.bulk_store(load);
  Recording only_nan({.directory = scratch.path, .checks = {.inf = false, .div0 = false}});
  only_nan.write(k.record);
  only_nan.write(later.record);
  only_nan.see(1, exp, ExceptionClass::Infinity, {100});
  only_nan.see(2, load, ExceptionClass::Nan);
  EXPECT_THAT(briefs(), ElementsAre("error nan loaded stored :20"));
}

TEST_F(Diagnosis, FlowListsEachInstructionWithItsClasses) {
  const uint32_t divide = k.birth(Operation::Divide, 2, 10);
  const uint32_t add = k.add({.role = Role::Flow, .operation = Operation::Add}, 2, 11, {divide});
  const uint32_t compare = k.swallow(12, {add});
  const uint32_t minimum = k.add({.role = Role::Flow, .operation = Operation::MinMax}, 2, 13, {add});
  run.write(k.record);
  run.see(1, divide, ExceptionClass::Nan, {0, 0});
  for (const uint32_t site : {add, compare}) run.see(1, site, ExceptionClass::Nan, {kNan, 1});
  run.see(1, minimum, ExceptionClass::Pole, {kNan, 1});

  const auto flow = first().flow;
  std::vector<std::string_view> words;
  for (const findings::FlowStep& step : flow) words.push_back(step.what);
  EXPECT_THAT(words, ElementsAre("appears", "propagates", "compared", "disappears"));
  EXPECT_THAT(flow.at(3).operands, ElementsAre(findings::Class::Nan, findings::Class::Normal));
  EXPECT_EQ(flow.at(3).result, "finite");
}

TEST_F(Diagnosis, AFastFindingNamesItsChainUntilAnExactOneReplacesIt) {
  const uint32_t load = k.entry(Source::Global, 9);
  const uint32_t sum = k.birth(Operation::Add, 2, 10, {load});
  const uint32_t root = k.birth(Operation::Sqrt, 1, 11, {sum});
  const uint32_t select = k.select(12, {root});
  const uint32_t store = k.store(13, {select});
  k.birth(Operation::Divide, 2, 14);
  k.record.chain_ends = true;
  run.write(k.record);
  run.see(4, store, ExceptionClass::Nan, {kNan});
  const uint32_t passed = later.store(21, {later.birth(Operation::Add, 2, 20)});
  later.record.chain_ends = true;
  run.write(later.record);
  run.see(5, passed, ExceptionClass::Nan, {kNan});

  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :11", "error nan born stored :20"));
  EXPECT_FALSE(first().exact);
  std::vector<uint32_t> lines;
  for (const findings::Frame& frame : first().chain) lines.push_back(frame.line);
  EXPECT_THAT(lines, ElementsAre(11, 10, 9));

  constexpr uint32_t kExact = 500;
  k.record.chain_ends = false;
  k.record.first_site = kExact;
  run.write(k.record);
  for (const uint32_t site : {root, select, store}) run.see(8, kExact + site, ExceptionClass::Nan, {-4});
  EXPECT_THAT(briefs(), ElementsAre("error nan born stored :11", "error nan born stored :20"));
  EXPECT_EQ(first().message, "NaN from sqrt of -4");
  EXPECT_EQ(diagnose().findings.at(1).story, first().id);
}

TEST_F(Diagnosis, AFastInfinityIsAnErrorOnlyIfItCannotBeAMask) {
  const uint32_t load = k.entry(Source::Global, 10);
  const uint32_t copy = k.store(11, {load});
  const uint32_t sum = k.store(13, {k.birth(Operation::Add, 2, 12, {load})});
  const uint32_t nan = later.store(21, {later.entry(Source::Global, 20)});
  k.record.chain_ends = later.record.chain_ends = true;
  run.write(k.record);
  run.write(later.record);
  for (const uint32_t site : {copy, sum}) run.see(1, site, ExceptionClass::Infinity, {-kInf});
  run.see(2, nan, ExceptionClass::Nan, {kNan});
  EXPECT_THAT(briefs(),
              ElementsAre("error nan loaded stored :20", "warning inf born stored :12", "note inf loaded stored :10"));

  run.see(3, sum, ExceptionClass::Infinity, {kInf});
  EXPECT_EQ(briefs().at(1), "error inf born stored :12");
}

TEST_F(Diagnosis, UnderFastANanThatTurnsAClampOffIsANote) {
  const uint32_t clamp =
      k.add({.role = Role::Swallow, .operation = Operation::MinMax}, 2, 11, {k.birth(Operation::Add, 2, 10)});
  k.record.chain_ends = true;
  run.write(k.record);
  run.see(1, clamp, ExceptionClass::Nan, {1, kNan});
  EXPECT_THAT(briefs(), ElementsAre("note nan born swallowed :10"));
  run.see(2, clamp, ExceptionClass::Nan, {std::bit_cast<float>(0x7fffffff), 0});
  EXPECT_THAT(briefs(), ElementsAre("warning nan born swallowed :10"));
}

// As cuBLAS's gemv does.
TEST_F(Diagnosis, UnderFastAClampMayBeAComparison) {
  const uint32_t clamp =
      k.add({.role = Role::Swallow, .operation = Operation::Compare}, 2, 11, {k.birth(Operation::Add, 2, 10)});
  k.record.chain_ends = true;
  run.write(k.record);
  run.see(1, clamp, ExceptionClass::Nan, {1, kNan});
  EXPECT_THAT(briefs(), ElementsAre("note nan born swallowed :10"));
  run.see(2, clamp, ExceptionClass::Nan, {std::bit_cast<float>(0x7fffffff), kNan});
  EXPECT_THAT(briefs(), ElementsAre("warning nan born swallowed :10"));
}

TEST_F(Diagnosis, UnderFastTheWayToABulkStoreIsStillExact) {
  const uint32_t root = k.birth(Operation::Sqrt, 1, 10);
  const uint32_t select = k.select(11, {root});
  const uint32_t tile = k.store(13, {k.birth(Operation::Convert, 1, 12)}, Space::Shared);
  k.bulk_store(select);
  k.bulk_store(tile);
  k.record.chain_ends = true;
  run.write(k.record);
  run.see(1, root, ExceptionClass::Nan, {-1});
  run.see(1, tile, ExceptionClass::Infinity, {kInf});
  EXPECT_THAT(briefs(), ElementsAre("error inf born stored :12", "note nan born discarded :10"));
}

TEST_F(Diagnosis, ASuppressedBirthDoesNotHideTheLoadAfterIt) {
  const uint32_t exp = k.birth(Operation::Exp, 1, 10);
  k.bulk_store(exp);
  const uint32_t load = later.entry(Source::Global, 20);
  const uint32_t again = later.entry(Source::Global, 30);
  later.bulk_store(load);
  later.bulk_store(again);
  run.write(k.record);
  run.write(later.record);
  run.see(1, exp, ExceptionClass::Infinity, {100});
  run.see(2, load, ExceptionClass::Nan);
  run.see(3, again, ExceptionClass::Nan);
  EXPECT_THAT(briefs({.suppressions = scratch.write("rules", "inf:*")}), ElementsAre("warning nan loaded stored :20"));

  findings::Reporter reporter(scratch.path, {});
  reporter.read_to_end();
  EXPECT_THAT(briefs({.suppressions = scratch.write("rules", reporter.generate_suppressions())}), testing::IsEmpty());
}

TEST_F(Diagnosis, ARuleForOneCallerLeavesAnotherInSight) {
  const uint32_t exp = k.birth(Operation::Exp, 1, 10);
  const uint32_t divide = k.birth(Operation::Divide, 2, 11, {exp});
  k.bulk_store(divide);
  run.write(k.record);
  const std::string rules = scratch.write("rules", "inf:*@train.py:88");
  findings::FirstError first_error(run.path(), {.suppressions = rules});
  const auto launch = [&](uint64_t number, const records::HostFrame& caller) {
    run.launched(number, {.stack = {caller}});
    run.see(number, exp, ExceptionClass::Infinity, {100});
    run.see(number, divide, ExceptionClass::Nan, {kInf, kInf});
  };
  launch(1, python("/src/train.py", 88));
  EXPECT_FALSE(first_error.has_just_come());
  launch(2, python("/src/eval.py", 12));
  EXPECT_TRUE(first_error.has_just_come());

  const findings::Report report = diagnose({.suppressions = rules});
  ASSERT_EQ(report.findings.size(), 2);
  EXPECT_EQ(report.findings[0].place.launch, 2);
  EXPECT_EQ(report.suppressed, 2);
}

TEST_F(Diagnosis, TheFirstErrorComesOnce) {
  const uint32_t root = k.birth(Operation::Sqrt, 1, 10);
  const uint32_t store = k.store(11, {root});
  run.write(k.record);
  findings::FirstError first_error(run.path(), {});
  run.see(1, root, ExceptionClass::Nan, {-1});
  EXPECT_FALSE(first_error.has_just_come());
  for (const uint32_t site : {root, store}) run.see(2, site, ExceptionClass::Nan, {-1});
  EXPECT_TRUE(first_error.has_just_come());
  EXPECT_FALSE(first_error.has_just_come());
}

TEST_F(Diagnosis, AMillionEventsAreReadAndALateOneStillFindsItsLaunch) {
  constexpr uint32_t kSites = 20;
  constexpr uint64_t kLaunches = 50'000;
  std::vector<uint32_t> births;
  for (uint32_t i = 0; i < kSites; ++i) births.push_back(k.birth(Operation::Sqrt, 1, 10));
  const uint32_t store = k.store(11, births);
  run.write(k.record);
  std::vector<records::EventRecord> events;
  for (const uint32_t site : births) events.push_back(event(0, site, ExceptionClass::Nan, {-1}));
  for (uint64_t launch = 1; launch <= kLaunches; ++launch) {
    for (records::EventRecord& record : events) record.launch = launch;
    run.write(events);
  }
  run.see(7, store, ExceptionClass::Nan);

  const findings::Report report = diagnose();
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].severity, findings::Severity::Error);
  EXPECT_EQ(report.findings[0].place.launch, 7);
}

TEST_F(Diagnosis, DamagedRecordsNeverEscapeAsAnException) {
  const uint32_t exp = k.birth(Operation::Exp, 1, 10);
  const uint32_t small = k.underflow(Operation::Multiply, true, 10);
  const uint32_t divide = k.birth(Operation::Divide, 2, 11, {exp, small});
  const uint32_t store = k.store(12, {divide});
  k.bulk_store(exp);
  run.write(k.record);
  run.launched(1, {.stack = {python("/src/a.py", 1)}});
  run.see(1, exp, ExceptionClass::Infinity, {100});
  run.see(1, small, ExceptionClass::Subnormal, {1e-40F, 1});
  for (const uint32_t site : {divide, store}) run.see(1, site, ExceptionClass::Nan, {kInf, kInf});
  run.end(1);
  const std::string whole = read_file(run.path());

  std::mt19937 random(1);
  size_t refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string bytes = whole;
    for (int i = 0; i < 3; ++i)
      bytes[random() % bytes.size()] = static_cast<char>(random() % (trial % 2 == 0 ? 8 : 256));
    findings::Reporter reporter(scratch.write("damaged", bytes), {.all = true});
    reporter.read_to_end();
    const findings::Report report = reporter.report();
    for (const auto& finding : report.findings) report::diagnostic_text(report, finding, {});
    report::to_json(report);
    refused += report.gaps.empty() ? 0 : 1;
  }
  EXPECT_GT(refused, 200);
}

}  // namespace
}  // namespace nanscope::test
