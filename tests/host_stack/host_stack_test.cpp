#include <alloca.h>
#include <execinfo.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <span>
#include <sstream>
#include <thread>

#include "host_stack/probe/probe.h"
#include "host_stack/table.h"

namespace nanscope::host_stack {
namespace {

using records::HostFrame;
using testing::ElementsAre;
using testing::IsEmpty;

struct Launch {
  uint32_t id;
  std::vector<void*> callers;  // As the C library's backtrace gives them.
};

[[gnu::noinline]] Launch launch() {
  std::array<void*, 100> addresses{};
  const auto frames = std::span(addresses).first(backtrace(addresses.data(), addresses.size()));
  // Found by address, since ASan wraps backtrace in a frame of its own.
  const auto caller = std::ranges::find(frames, __builtin_return_address(0));
  return {probe_launch(), std::vector<void*>(caller, frames.end())};
}

// Frames of the same size, so that the stack pointer alone cannot tell them apart.
[[gnu::noinline]] Launch left(Launch (*next)()) { return next(); }
[[gnu::noinline]] Launch right(Launch (*next)()) { return next(); }

[[gnu::noinline]] Launch padded(size_t outer, size_t inner) {
  static_cast<volatile char*>(alloca(outer))[0] = 0;
  return inner == 0 ? launch() : padded(inner, 0);
}

template <int kDepth>
[[gnu::noinline]] Launch nested() {
  if constexpr (kDepth == 0) {
    return launch();
  } else {
    return nested<kDepth - 1>();
  }
}

void expect_true_stack(const Launch& launch) {
  std::vector<std::pair<std::string, uint64_t>> expected;
  for (void* address : launch.callers) {
    Dl_info info{};
    link_map* module = nullptr;
    ASSERT_NE(dladdr1(address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP), 0);
    expected.emplace_back(*module->l_name == '\0' ? std::filesystem::read_symlink("/proc/self/exe") : module->l_name,
                          reinterpret_cast<uintptr_t>(address) - module->l_addr);
  }

  std::vector<std::pair<std::string, uint64_t>> captured;
  std::istringstream text(probe_describe(launch.id));
  std::string label;
  std::string module;
  for (uint64_t offset = 0; text >> label && std::getline(text >> std::ws, module, '\t') && text >> offset;) {
    captured.emplace_back(module, offset);
  }
  ASSERT_FALSE(captured.empty());
  captured.erase(captured.begin());  // In launch(), whose two calls have different addresses.
  EXPECT_EQ(captured, expected);
}

TEST(NativeStack, CallersThatDifferOnlyFarOutAreToldApartEveryTime) {
  std::set<uint32_t> ids;
  for (int round = 0; round < 3; ++round) {
    for (const auto caller : {left, right}) {
      const Launch launched = caller([] { return left(launch); });
      expect_true_stack(launched);
      ids.insert(launched.id);
    }
  }
  EXPECT_EQ(ids.size(), 2);
}

TEST(NativeStack, ARunOfLaunchesFromOnePlaceDoesNotHideTheNext) {
  for (const auto inner : {nested<1>, nested<40>}) {
    for (const auto caller : {left, left, left, right, right, right, left}) expect_true_stack(caller(inner));
  }
}

TEST(NativeStack, FramesWhoseSizeVaries) {
  for (int round = 0; round < 2; ++round) {
    for (size_t outer = 64; outer < 1024; outer += 64) expect_true_stack(padded(outer, 1024 - outer));
  }
}

TEST(NativeStack, ThreadsShareTheIdOfAPlace) {
  std::array<uint32_t, 8> ids{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(ids.size());
    for (uint32_t& id : ids) {
      threads.emplace_back([&id] {
        for (int round = 0; round < 50; ++round) {
          const Launch launched = left(launch);
          expect_true_stack(launched);
          id = launched.id;
        }
      });
    }
  }
  EXPECT_THAT(ids, testing::Each(ids[0]));
}

HostFrame line(uint32_t number) { return {.file = "train.py", .line = number, .function = "step"}; }

TEST(HostTable, AGradientHasItsForwardStackAndModule) {
  HostTable table;
  const HostStackId forward = table.add_place(1, {.stack = table.add_stack({line(7)}), .module_path = "Net.norm"});
  const HostStackId backward = table.add_place(2, {.forward = forward, .framework_operator = "SqrtBackward0"});

  const auto context = table.context(backward, std::nullopt);

  EXPECT_THAT(context->stack, IsEmpty());
  EXPECT_THAT(context->forward_stack, ElementsAre(line(7)));
  EXPECT_EQ(context->framework_operator, "SqrtBackward0");
  EXPECT_EQ(context->module_path, "Net.norm");
}

TEST(HostTable, AGraphNodeHasBothStacksAndTheOperatorOfItsCapture) {
  HostTable table;
  const HostStackId node = table.add_place(1, {.stack = table.add_stack({line(3)}), .framework_operator = "aten::div"});
  const HostStackId replay = table.add_place(2, {.stack = table.add_stack({line(9)})});

  const auto context = table.context(replay, node);

  EXPECT_THAT(context->stack, ElementsAre(line(9)));
  EXPECT_THAT(context->capture_stack, ElementsAre(line(3)));
  EXPECT_EQ(context->framework_operator, "aten::div");
  EXPECT_EQ(table.context(HostStackId::Unknown, HostStackId::Unknown), nullptr);
}

TEST(HostTable, OnceFullItKeepsOldPlacesAndCallsNewOnesUnknown) {
  HostTable table(10'000);
  const HostStackId first = table.add_place(0, {.stack = table.add_stack({line(0)})});
  size_t kept = 0;
  for (uint32_t key = 1; key < 1000; ++key) {
    if (table.add_place(key, {.stack = table.add_stack({line(key)})}) != HostStackId::Unknown) ++kept;
  }

  EXPECT_THAT(kept, testing::AllOf(testing::Gt(5), testing::Lt(10'000 / sizeof(HostFrame))));
  EXPECT_EQ(table.find_place(5000), HostStackId::Unknown);
  EXPECT_EQ(table.find_place(0), first);
  EXPECT_THAT(table.context(first, std::nullopt)->stack, ElementsAre(line(0)));
}

}  // namespace
}  // namespace nanscope::host_stack
