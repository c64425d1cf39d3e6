// From a twin in the interpreter to the files, through a ring and a memory budget so small that both overflow all the
// time. tests/gpu/test_trace.py has the forms' rules and the command.
#include <gmock/gmock.h>

#include <bit>
#include <map>

#include "probes/twin_plan.h"
#include "support/temporary_folder.h"
#include "tools/trace/accel_sim_variables.h"
#include "tools/trace/fixture.h"
#include "tools/trace/output/folder_writer.h"
#include "tools/trace/probe/probe.h"
#include "tools/trace/spool/recorder.h"

namespace nanscope::trace {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr uint32_t kRingWords = 64;
const probes::Options kVerified{.check_exceptions = false, .verify = true};

class Traced {
 public:
  Traced(Machine& machine, std::string kernel, Product product)
      : kernel_(std::move(kernel)),
        options_{.request = {product, make_folder()}, .folder = make_folder()},
        recorder_(options_.request.spool_folder, {.counts_only = product == Product::Counts, .memory_bytes = 300}),
        pages_(machine.device.allocate(trace_ring_bytes(kRingWords))),
        ring_(machine.device.bytes(pages_, trace_ring_bytes(kRingWords)), kRingWords) {
    const cubin::Cubin& cubin = machine.original.cubin();
    const auto probe = std::make_shared<TraceProbe>(TraceOptions{.addresses = product != Product::Counts});
    const probes::TwinPlan plan(cubin, cubin.find(kernel_).value(), kVerified, {probe});
    recorder_.add_kernel({.functions = {"another"}, .sites = {{}, {}}});  // So that a missing offset shows.
    number_ = recorder_.add_kernel(make_listing(plan.program(), cubin::LineTable(cubin), probe->sites(), 0));
    probe->bind({pages_, kRingWords, machine.device.allocate(sizeof(TraceState)), number_});
    const auto address_of = [&](std::string_view symbol) { return machine.original.address_of(symbol); };
    twin_.emplace(machine.device, plan.build_twin({.original = {.variable = address_of, .function = address_of}}));
  }
  Traced(const Traced&) = delete;
  Traced& operator=(const Traced&) = delete;
  ~Traced() {
    fs::remove_all(options_.folder);
    fs::remove_all(options_.request.spool_folder);
  }

  void announce(uint64_t number, const interpreter::Launch& launch, bool wanted = true, uint32_t stream = 0) {
    recorder_.start({number, number_, {launch.blocks, 1, 1}, {launch.threads, 1, 1}, stream}, launch.grid_id, wanted);
  }
  // The host is slow: it looks at the ring only once in thousands of instructions.
  void run(interpreter::Launch launch, bool host_drains = true) {
    if (host_drains) launch.take_turns = [&] { recorder_.drain(ring_); };
    interpreter::launch(*twin_, kernel_, launch);
    recorder_.drain(ring_);
  }
  Written write() { return write_folder(options_); }
  FolderOptions& options() { return options_; }
  Recorder& recorder() { return recorder_; }
  fs::path spool() const { return fs::directory_iterator(options_.request.spool_folder)->path(); }

 private:
  static std::string make_folder() {
    std::string path = fs::temp_directory_path() / "nanscope-trace-XXXXXX";
    if (mkdtemp(path.data()) == nullptr) throw Error("cannot create {}", path);
    return path;
  }

  std::string kernel_;
  FolderOptions options_;
  Recorder recorder_;
  uint64_t pages_;
  RingReader ring_;
  uint32_t number_ = 0;
  std::optional<interpreter::Module> twin_;
};

std::vector<Executed> read_text_form(const std::string& path) {
  std::istringstream file(read_file(path));
  std::vector<Executed> executed;
  for (std::string line; std::getline(file, line);) {
    if (line.empty() || line.starts_with('#') || line.starts_with("block ")) continue;
    Executed& last = executed.emplace_back();
    uint32_t active = 0;
    std::istringstream(line) >> std::hex >> last.offset >> active >> last.lanes >> last.text;
    EXPECT_EQ(last.lanes & ~active, 0U) << line;
  }
  return executed;
}

// With no barrier, the interpreter runs one warp after another, which is the order of a trace.
TEST(Trace, ListsWhatTheInterpreterExecutesAndChangesNoResult) {
  for (const char* cubin : {"trace.sm_90", "trace_debug.sm_90"}) {
    SCOPED_TRACE(cubin);
    Machine machine(read_cubin(cubin));
    const interpreter::Launch plain{.threads = 64, .parameters = {machine.new_buffer()}};
    const interpreter::Launch launch{.threads = 64, .parameters = {machine.new_buffer()}};
    Traced traced(machine, "diverge", Product::Text);
    traced.announce(1, launch);
    traced.run(launch);

    const Written written = traced.write();
    ASSERT_EQ(written.launches.size(), 1U);
    EXPECT_TRUE(written.launches[0].ended);
    EXPECT_THAT(read_text_form(written.launches[0].file), testing::ElementsAreArray(machine.log_of("diverge", plain)));
    EXPECT_EQ(machine.contents(launch.parameters[0]), machine.contents(plain.parameters[0]));
  }
}

TEST(Trace, CountsAreThoseOfTheInterpreter) {
  Machine machine(read_cubin("trace.sm_90"));
  const interpreter::Launch launch{.threads = 64, .parameters = {machine.new_buffer()}};
  Traced traced(machine, "diverge", Product::Counts);
  traced.announce(1, launch);
  traced.run(launch);

  Count expected;
  for (const Executed& executed : machine.log_of("diverge", {.threads = 64, .parameters = {machine.new_buffer()}})) {
    expected += {.warp_instructions = 1, .executing_lanes = static_cast<uint64_t>(std::popcount(executed.lanes))};
  }
  const KernelCounts counts = traced.write().counts.at("diverge");
  EXPECT_EQ(counts.total.warp_instructions, expected.warp_instructions);
  EXPECT_EQ(counts.total.executing_lanes, expected.executing_lanes);
  EXPECT_EQ(counts.opcodes.at("STG.E").executing_lanes, 2 * 30U);
  EXPECT_EQ(counts.opcodes.at("SHFL.DOWN").executing_lanes, 2 * 4U);
}

// No small kernel makes the compiler guard by a uniform predicate, so this one is written over another.
TEST(Trace, AUniformGuardHoldsInAllLanesOrInNone) {
  using namespace sass;
  const auto word = [](Op op, std::vector<Mod> modifiers, std::vector<Operand> operands, Guard guard = {}) {
    return with_control(encode(interpreter::kSm, op, modifiers, operands, guard), {.stall = kMaxStall, .yield = true});
  };
  const Operand first{.kind = OperandKind::UniformPredicate, .index = 0};
  const Operand always{.kind = OperandKind::UniformPredicate, .index = kPT};
  const std::array code{word(Op::UISETP, {Mod::EQ, Mod::U32, Mod::AND}, {first, always, ureg(kURZ), imm(0), always}),
                        word(Op::UMOV, {}, {ureg(4), imm(1)}, {.index = 0, .uniform = true}),
                        word(Op::UMOV, {}, {ureg(4), imm(2)}, {.index = 0, .negated = true, .uniform = true}),
                        word(Op::EXIT, {}, {pred(kPT)})};
  std::string image = read_cubin("trace.sm_90");
  const cubin::Cubin cubin(std::as_bytes(std::span(image)));
  const std::vector<Word> old = cubin.function(cubin.find("first_column").value()).code;
  const size_t start = image.find(reinterpret_cast<const char*>(old.data()), 0, old.size() * kWordBytes);
  image.replace(start, sizeof code, reinterpret_cast<const char*>(code.data()), sizeof code);

  Machine machine(image);
  const interpreter::Launch launch{.threads = 8};
  Traced traced(machine, "first_column", Product::Text);
  traced.announce(1, launch);
  traced.run(launch);
  const std::string file = traced.write().launches.at(0).file;
  EXPECT_THAT(read_text_form(file), testing::ElementsAre(testing::_, Executed{0x10, 0xff, "@UP0"},
                                                         Executed{0x20, 0, "@!UP0"}, Executed{0x30, 0xff, "EXIT"}));
  EXPECT_THAT(read_file(file), HasSubstr("guard !UP0 false in all active lanes"));
}

// What follows the opcode, on each line that has one with this beginning.
std::vector<std::string> after_opcode(const std::string& path, const std::string& beginning) {
  std::istringstream file(read_file(path));
  std::vector<std::string> rests;
  for (std::string line; std::getline(file, line);) {
    if (const size_t opcode = line.find(" " + beginning); opcode != std::string::npos)
      rests.push_back(line.substr(line.find(' ', opcode + 1) + 1));
  }
  return rests;
}

class BulkCopies : public testing::Test {
 protected:
  std::vector<std::string> lines(Product product, bool compress_addresses = true) {
    const interpreter::Launch launch{.parameters = {data_, 48}};
    Traced traced(machine_, "bulk", product);
    traced.options().accel_sim.compress_addresses = compress_addresses;
    traced.announce(1, launch);
    traced.run(launch);
    return after_opcode(traced.write().launches.at(0).file, "UBLK");
  }
  std::string at(uint64_t offset, int digits = 1) const { return fmt::format("0x{:0{}x}", data_ + offset, digits); }

  Machine machine_{read_cubin("trace_bulk.sm_90a")};
  uint64_t data_ = machine_.new_buffer();
};

TEST_F(BulkCopies, ShowTheirSizeAndGlobalAddressAndStillMoveTheirBytes) {
  using testing::EndsWith;
  const std::vector<std::byte> before = machine_.contents(data_);
  EXPECT_THAT(lines(Product::Text),
              testing::ElementsAre(EndsWith("; 16 bytes at " + at(0)), EndsWith("; 48 bytes at " + at(0x100)),
                                   EndsWith("; 16 bytes at " + at(0x200)), EndsWith("; 32 bytes"),
                                   EndsWith("; 32 bytes at " + at(0x300))));
  std::vector<std::byte> expected = before;
  std::copy_n(&before[0x200], 16, &expected[0x300]);
  std::copy_n(&before[0x110], 16, &expected[0x310]);
  EXPECT_EQ(machine_.contents(data_), expected);
}

// The tile follows the 1 KB of shared memory that the system reserves.
TEST_F(BulkCopies, HaveTheFieldsThatAccelSimReads) {
  EXPECT_THAT(lines(Product::AccelSim), testing::ElementsAre("0 16 0x00000000 0 16 0 4 " + at(0) + " 1 ",
                                                             "0 16 0x000004f0 0 48 0 4 " + at(0x100) + " 3 16 16 ",
                                                             "0 16 0x000004f0 1 0x0001 16 0 4 " + at(0x200) + " 1 ",
                                                             "0 16 0x000004f0 0 32 0 4 0x0 0 ",
                                                             "0 16 0x00000000 0 32 0 4 " + at(0x300) + " 2 16 "));
  EXPECT_EQ(lines(Product::AccelSim, false).back(),
            fmt::format("0 16 0x00000000 0 32 0 3 2 {} {} ", at(0x300, 16), at(0x310, 16)));
}

// The interpreter runs neither, so each instruction of these kernels is written as if it had run.
TEST(AccelSimForm, GivesATensorCopyAnEmptyTransferAndAWarpgroupMultiplyItsFlag) {
  const std::string image = read_cubin("features.sm_90a");
  const cubin::Cubin cubin(std::as_bytes(std::span(image)));
  const TemporaryFolder folder;
  const std::string path = folder.path() / "kernel.traceg";
  OutputFile out(path);
  std::vector<testing::Matcher<std::string>> multiplies;
  for (const cubin::FunctionId kernel : cubin.kernels()) {
    const probes::TwinPlan plan(cubin, kernel, kVerified, {std::make_shared<TraceProbe>(TraceOptions{})});
    const Listing listing = make_listing(plan.program(), {}, {}, 0);
    const std::unique_ptr<Form> form = make_accel_sim_form(listing, {});
    for (rewrite::Index index = 0; index < listing.instructions.size(); ++index) {
      const std::string text = sass::to_string(listing.decode(index), listing.sm);
      const bool multiplies_halves = text.find("HGMMA") != std::string::npos;
      if (multiplies_halves) multiplies.push_back(testing::EndsWith(text.ends_with("gsb0") ? " 1 0 " : " 0 0 "));
      if (multiplies_halves || text.find("UTMA") != std::string::npos) form->write(out, {index, 1, 1});
    }
  }
  out.close();
  ASSERT_FALSE(multiplies.empty());
  EXPECT_THAT(after_opcode(path, "HGMMA"), testing::ElementsAreArray(multiplies));
  for (const char* copy : {"UTMALDG", "UTMASTG"}) {
    EXPECT_THAT(after_opcode(path, copy),
                testing::AllOf(testing::Not(testing::IsEmpty()), testing::Each("0 0 0x0 0 0 0 4 0x0 0 ")));
  }
}

TEST(Trace, AWarpWaitsRatherThanOverwriteARecord) {
  Machine machine(read_cubin("trace.sm_90"));
  const interpreter::Launch launch{.parameters = {machine.new_buffer()}, .most_steps = 50'000};
  Traced traced(machine, "diverge", Product::Text);
  traced.announce(1, launch);
  EXPECT_THAT([&] { traced.run(launch, false); }, ThrowsMessage<Error>(HasSubstr("no end after")));
}

TEST(Trace, ReplaysThatShareAGridIdAreToldApartByTheirExits) {
  Machine machine(read_cubin("trace.sm_90"));
  const uint64_t in = machine.new_buffer();
  const auto with_rounds = [&](uint64_t rounds) {
    return interpreter::Launch{.threads = 40, .parameters = {in, machine.new_buffer(), rounds}};
  };
  Traced traced(machine, "stream", Product::Text);
  for (const uint64_t number : {1, 2, 3}) traced.announce(number, with_rounds(number), number != 2);
  for (const uint64_t number : {1, 2, 3}) traced.run(with_rounds(number));
  EXPECT_THAT(traced.recorder().problems(), testing::IsEmpty());
  traced.run(with_rounds(1));
  EXPECT_THAT(traced.recorder().problems(), testing::ElementsAre(HasSubstr("lacks launches of stream")));

  const Written written = traced.write();
  ASSERT_EQ(written.launches.size(), 2U);
  for (const TracedLaunch& launch : written.launches) {
    EXPECT_EQ(read_text_form(launch.file), machine.log_of("stream", with_rounds(launch.number)));
  }
}

TEST(Trace, ReplaysThatShareAGridIdAcrossStreamsAreReported) {
  Machine machine(read_cubin("trace.sm_90"));
  Traced traced(machine, "stream", Product::Text);
  for (const uint32_t stream : {1, 2}) traced.announce(stream, {}, true, stream);
  EXPECT_THAT(traced.recorder().problems(), testing::ElementsAre(HasSubstr("their traces are mixed")));
}

TEST(Trace, ASpoolThatIsCutShortGivesAnIncompleteTrace) {
  Machine machine(read_cubin("trace.sm_90"));
  const interpreter::Launch launch{.blocks = 4, .parameters = {machine.new_buffer(), machine.new_buffer(), 3}};
  Traced traced(machine, "stream", Product::Text);
  traced.announce(1, launch);
  traced.run(launch);
  fs::resize_file(traced.spool(), fs::file_size(traced.spool()) - 1);

  const Written written = traced.write();
  EXPECT_THAT(written.problems, testing::ElementsAre(HasSubstr("launch 1 (stream) is incomplete")));
  EXPECT_THAT(read_file(written.launches.at(0).file), HasSubstr("# incomplete"));
  EXPECT_GT(read_text_form(written.launches[0].file).size(), 0U);
}

TEST(Trace, EveryKindOfInstructionPassesTheVerifierOnEveryTarget) {
  for (const char* name :
       {"features.sm_75", "features.sm_80", "features.sm_90a", "features.sm_100a", "features.sm_120a",
        "features_debug.sm_90", "features_uniform.sm_80", "features_uniform.sm_90a", "features_uniform.sm_120a"}) {
    const std::string image = read_cubin(name);
    const cubin::Cubin cubin(std::as_bytes(std::span(image)));
    const auto anywhere = [](std::string_view) { return std::optional<uint64_t>(0x7f00'0000'0000); };
    for (const cubin::FunctionId kernel : cubin.kernels()) {
      const auto probe = std::make_shared<TraceProbe>(TraceOptions{.cores = true});
      probe->bind({.ring_words = kRingWords});
      EXPECT_NO_THROW(probes::TwinPlan(cubin, kernel, kVerified, {probe})
                          .build_twin({.constant_bank = 0, .original = {.variable = anywhere, .function = anywhere}}))
          << name << " " << cubin.name(kernel);
    }
  }
}

TracerVariables variables_of(const std::map<std::string, std::string>& environment) {
  return read_tracer_variables([&](const char* name) {
    const auto found = environment.find(name);
    return found != environment.end() ? found->second.c_str() : nullptr;
  });
}

std::vector<uint64_t> selected(const TracerVariables& variables, const std::string& kernel) {
  std::vector<uint64_t> launches;
  for (uint64_t launch = 1; launch <= 11; ++launch) {
    if (variables.selects(launch, kernel)) launches.push_back(launch);
  }
  return launches;
}

TEST(TracerVariables, ChooseLaunches) {
  using testing::ElementsAre;
  const TracerVariables ranges = variables_of({{"DYNAMIC_KERNEL_RANGE", "2 5-6@_Z3add.*,_Z3mul.* 10-"}});
  EXPECT_THAT(selected(ranges, "_Z3mulPf"), ElementsAre(2, 5, 6, 10, 11));
  EXPECT_THAT(selected(ranges, "_Z3subPf"), ElementsAre(2, 10, 11));
  EXPECT_FALSE(ranges.is_past_limit(1000));

  const TracerVariables limits = variables_of({{"DYNAMIC_KERNEL_LIMIT_START", "3"}, {"DYNAMIC_KERNEL_LIMIT_END", "4"}});
  EXPECT_THAT(selected(limits, "k"), ElementsAre(3, 4));
  EXPECT_FALSE(limits.is_past_limit(4));
  EXPECT_TRUE(limits.is_past_limit(5));
  EXPECT_THAT(selected(variables_of({{"DYNAMIC_KERNEL_LIMIT_START", "10"}, {"DYNAMIC_KERNEL_LIMIT_END", "0"}}), "k"),
              ElementsAre(10, 11));
}

TEST(TracerVariables, ABadValueIsAnErrorThatNamesItsVariable) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"TOOL_COMPRESS", "yes"},       {"DYNAMIC_KERNEL_RANGE", "8-5"}, {"DYNAMIC_KERNEL_RANGE", "1@("},
      {"DYNAMIC_KERNEL_RANGE", "-3"}, {"USER_DEFINED_FOLDERS", "1"},   {"INSTR_END", "0"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT([&] { variables_of({mistake}); }, ThrowsMessage<Error>(HasSubstr(mistake.first)));
  }
}

}  // namespace
}  // namespace nanscope::trace
