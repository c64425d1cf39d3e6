#include <gtest/gtest.h>

#include <array>
#include <cstdint>

#include "host_stack/torch/reference_count.h"

namespace nanscope::host_stack {
namespace {

using Object = std::array<uint32_t, 6>;
Object object;  // Its first two words stand for a vtable pointer.

TEST(IntrusiveCount, GivesBackItsOwnReferenceAndThoseOfItsProbe) {
  IntrusiveCount count;
  for (int round = 0; round < 2; ++round) {
    object = {7, 7, 3, 1, 7, 7};
    EXPECT_TRUE(count.release(object.data(), [] { ++object[2]; }));
    EXPECT_EQ(object, (Object{7, 7, 2, 1, 7, 7}));
  }
}

TEST(IntrusiveCount, WritesNothingWhereTheCountIsElsewhereOrOfAnotherKind) {
  object = {7, 7, 3, 3, 7, 7};
  EXPECT_FALSE(IntrusiveCount().release(object.data(), [] { ++object[3]; }));
  EXPECT_EQ(object[2], 3);

  static uint32_t expected = 3;
  EXPECT_FALSE(IntrusiveCount().release(object.data(), [] { object[2] = expected += 2; }));
  EXPECT_EQ(object[2], expected);
}

}  // namespace
}  // namespace nanscope::host_stack
