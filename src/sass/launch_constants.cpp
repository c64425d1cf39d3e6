#include "sass/launch_constants.h"

#include "sass/table.h"

namespace nanscope::sass {
namespace {

struct Offsets {
  int grid_id;
  int stack_top;
  int constant_base;
  int first_parameter;
  int local_window = 0x20;
  int dynamic_shared = 0x2c;
  int block_size = 0;
  int grid_size = 0xc;
  std::optional<int> parameters_address;
  std::optional<int> bank_address;
};

constexpr Offsets kTuringToAda{.grid_id = 0x30, .stack_top = 0x28, .constant_base = 0x50, .first_parameter = 0x160};
constexpr Offsets kHopper{.grid_id = 0x30,
                          .stack_top = 0x28,
                          .constant_base = 0xd0,
                          .first_parameter = 0x210,
                          .parameters_address = 0x198,
                          .bank_address = 0xc0};
constexpr Offsets kBlackwell{.grid_id = 0x140,
                             .stack_top = 0x37c,
                             .constant_base = 0x120,
                             .first_parameter = 0x380,
                             .local_window = 0x2f8,
                             .dynamic_shared = 0x2ac,
                             .block_size = 0x360,
                             .grid_size = 0x370,
                             .parameters_address = 0x348};

const Offsets& offsets(Sm sm) {
  const int generation = Table::of(sm).generation();
  return generation < 90 ? kTuringToAda : generation == 90 ? kHopper : kBlackwell;
}

}  // namespace

int grid_size_offset(Sm sm) { return offsets(sm).grid_size; }
int block_size_offset(Sm sm) { return offsets(sm).block_size; }
int grid_id_offset(Sm sm) { return offsets(sm).grid_id; }
int stack_top_offset(Sm sm) { return offsets(sm).stack_top; }
int constant_base_offset(Sm sm) { return offsets(sm).constant_base; }
int first_parameter_offset(Sm sm) { return offsets(sm).first_parameter; }
int local_window_offset(Sm sm) { return offsets(sm).local_window; }
std::optional<int> parameters_address_offset(Sm sm) { return offsets(sm).parameters_address; }
std::optional<int> bank_address_offset(Sm sm) { return offsets(sm).bank_address; }
int dynamic_shared_offset(Sm sm) { return offsets(sm).dynamic_shared; }

}  // namespace nanscope::sass
