// Reads a .traceg file whole, by the format's rules alone, and fails at the first line that breaks one.
//
//   reader FILE         prints the header, the count of each opcode, and a digest of the addresses that LDG reads
//   reader FILE all     also prints each instruction, with the address of each lane
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <string_view>

namespace {

class Reader {
 public:
  Reader(const char* path, bool prints_all) : file_(std::fopen(path, "r")), prints_all_(prints_all) {
    require(file_ != nullptr, "the file cannot be opened");
  }

  void read() {
    read_header();
    const Triple grid = triple("grid dim");
    const Triple block = triple("block dim");
    const unsigned threads = block.x * block.y * block.z;
    for (unsigned z = 0; z < grid.z; ++z) {
      for (unsigned y = 0; y < grid.y; ++y) {
        for (unsigned x = 0; x < grid.x; ++x) {
          expect_line("#BEGIN_TB");
          expect_line("thread block = " + std::to_string(x) + "," + std::to_string(y) + "," + std::to_string(z));
          for (unsigned warp = 0; warp * 32 < threads; ++warp) read_warp(warp, threads - warp * 32);
          expect_line("#END_TB");
        }
      }
    }
    require(!next_line(), "more follows the last block");
    for (const auto& [opcode, count] : counts_) std::printf("count %s %lu\n", opcode.c_str(), count);
    std::printf("digest %lu\n", digest_);
  }

 private:
  struct Triple {
    unsigned x, y, z;
  };

  void require(bool holds, const char* otherwise) const {
    if (holds) return;
    std::fprintf(stderr, "line %lu: %s: %s\n", line_number_, otherwise, line_ != nullptr ? line_ : "");
    std::exit(1);
  }

  // Passes over blank lines.
  bool next_line() {
    for (ssize_t size = 0; (size = getline(&line_, &capacity_, file_)) > 0;) {
      ++line_number_;
      require(line_[size - 1] == '\n', "the last line has no end");
      rest_ = {line_, static_cast<size_t>(size - 1)};
      if (!rest_.empty()) return true;
    }
    return false;
  }
  void expect_line(const std::string& text) { require(next_line() && rest_ == text, ("expected " + text).c_str()); }

  void read_header() {
    while (next_line() && rest_[0] != '#') {
      const size_t equals = rest_.find(" = ");
      require(rest_[0] == '-' && equals != rest_.npos, "expected -key = value");
      header_[std::string(rest_.substr(1, equals - 1))] = rest_.substr(equals + 3);
      std::printf("header %s", line_ + 1);
    }
    require(rest_.rfind("#traces format = ", 0) == 0, "the header must end with the format");
    for (const char* key : {"kernel name", "kernel id", "shmem", "nregs", "binary version", "cuda stream id",
                            "shmem base_addr", "local mem base_addr", "nvbit version", "accelsim tracer version"}) {
      require(header_.count(key) == 1, key);
    }
    has_immediates_ = std::stoi(header_["accelsim tracer version"]) >= 4;
    require(header_.count("enable lineinfo") == (has_immediates_ ? 1 : 0), "lineinfo belongs to version 4 and later");
    has_lines_ = has_immediates_ && header_["enable lineinfo"] == "1";
  }

  Triple triple(const char* key) {
    Triple value{};
    require(std::sscanf(header_[key].c_str(), "(%u,%u,%u)", &value.x, &value.y, &value.z) == 3, key);
    return value;
  }

  void read_warp(unsigned warp, unsigned threads_left) {
    expect_line("warp = " + std::to_string(warp));
    uint64_t count = 0;
    require(next_line() && std::sscanf(line_, "insts = %lu", &count) == 1, "expected insts");
    for (; count > 0; --count) {
      require(next_line(), "the file ends inside a warp");
      read_instruction(threads_left >= 32 ? ~0U : (1U << threads_left) - 1);
    }
    ++warps_;
  }

  std::string_view field() {
    const size_t size = rest_.find(' ');
    require(size != 0 && size != rest_.npos, "each field must be followed by one space");
    const std::string_view text = rest_.substr(0, size);
    rest_.remove_prefix(size + 1);
    return text;
  }

  uint64_t number(std::string_view text, unsigned base, size_t least_digits = 1, size_t most_digits = 20) const {
    require(text.size() >= least_digits && text.size() <= most_digits, "a number has the wrong length");
    uint64_t value = 0;
    for (const char c : text) {
      const unsigned digit = c >= '0' && c <= '9' ? c - '0' : c >= 'a' ? c - 'a' + 10 : base;
      require(digit < base, "expected a digit");
      value = value * base + digit;
    }
    return value;
  }
  uint64_t decimal() { return number(field(), 10); }
  uint64_t signed_decimal() {
    const std::string_view text = field();
    return text[0] == '-' ? 0 - number(text.substr(1), 10) : number(text, 10);
  }
  uint64_t address(size_t least_digits) {
    const std::string_view text = field();
    require(text.substr(0, 2) == "0x", "an address starts with 0x");
    return number(text.substr(2), 16, least_digits, 16);
  }

  void read_registers(uint64_t most) {
    const uint64_t count = decimal();
    require(count <= most, "too many registers");
    for (uint64_t i = 0; i < count; ++i) {
      const std::string_view name = field();
      require(name[0] == 'R' && number(name.substr(1), 10) <= 255, "expected a register");
    }
  }

  void read_addresses(uint32_t mask, int lanes, uint64_t* addresses) {
    const uint64_t mode = decimal();
    require(mode <= 2, "no such mode");
    if (mode == 0) {
      for (int i = 0; i < lanes; ++i) addresses[i] = address(16);
      return;
    }
    addresses[0] = address(1);
    const uint64_t stride = mode == 1 ? signed_decimal() : 0;
    for (int i = 1; i < lanes; ++i) addresses[i] = addresses[i - 1] + (mode == 1 ? stride : signed_decimal());
    if (lanes == 0) return require(mode == 1 && addresses[0] == 0 && stride == 0, "an empty mask gives 1 0x0 0");
    const bool adjacent = __builtin_clz(mask) + lanes + __builtin_ctz(mask) == 32;
    require(mode == 2 || (lanes >= 2 && adjacent), "a stride needs two or more adjacent lanes");
  }

  static bool is_transfer(std::string_view opcode) {
    for (const char* name : {"UBLK", "UTMALDG", "UTMASTG", "UTMAREDG", "UTMAPF"}) {
      if (opcode.rfind(name, 0) == 0) return true;
    }
    return false;
  }

  void read_transfer(uint64_t width) {
    address(1);                      // The barrier.
    if (decimal() != 0) address(4);  // The blocks of a multicast.
    const uint64_t bytes = decimal();
    require(decimal() == 0, "only a tensor copy has bytes out of bounds");
    const uint64_t mode = decimal();
    require(mode == 3 || mode == 4, "no such mode for a transfer");
    if (mode == 4) address(1);
    const uint64_t units = decimal();
    require(units == 0 || units * width == bytes, "the units do not add up to the bytes");
    for (uint64_t i = mode == 4 ? 1 : 0; i < units; ++i) mode == 4 ? signed_decimal() : address(16);
  }

  void read_instruction(uint32_t launched) {
    const uint64_t source_line = has_lines_ ? decimal() : 0;
    const uint64_t offset = number(field(), 16, 4);
    const auto mask = static_cast<uint32_t>(number(field(), 16, 8, 8));
    require((mask & ~launched) == 0, "the mask has a lane that was not launched");
    read_registers(1);
    const std::string_view opcode = field();
    read_registers(4);
    if (opcode.find("GMMA") != opcode.npos) require(decimal() <= 1, "expected whether it commits a group");
    const uint64_t width = decimal();
    if (is_transfer(opcode)) read_transfer(width);
    const bool has_addresses = width != 0 && !is_transfer(opcode);
    const int lanes = has_addresses ? __builtin_popcount(mask) : 0;
    uint64_t addresses[32];
    if (has_addresses) read_addresses(mask, lanes, addresses);
    if (has_immediates_) signed_decimal();
    require(rest_.empty(), "the line goes on");

    const auto known = counts_.find(opcode);
    ++(known != counts_.end() ? known->second : counts_[std::string(opcode)]);
    if (opcode.substr(0, 4) == "LDG.") {
      for (int i = 0; i < lanes; ++i) digest_ = digest_ * 1000003 + addresses[i];
    }
    if (!prints_all_) return;
    std::printf("step %lu %lu %lu %u %s %lu", warps_, source_line, offset, mask, std::string(opcode).c_str(), width);
    for (int i = 0; i < lanes; ++i) std::printf(" %lu", addresses[i]);
    std::printf("\n");
  }

  std::FILE* file_;
  bool prints_all_;
  char* line_ = nullptr;
  size_t capacity_ = 0;
  uint64_t line_number_ = 0;
  std::string_view rest_;
  std::map<std::string, std::string> header_;
  bool has_immediates_ = false;
  bool has_lines_ = false;
  uint64_t warps_ = 0;
  std::map<std::string, uint64_t, std::less<>> counts_;
  uint64_t digest_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  Reader(argv[1], argc > 2).read();
}
