// Random small functions are run where they were written, and as copies somewhere else.
#include "runtime/code/copied_hook.h"

#include <doctest/doctest.h>
#include <sys/mman.h>

#include <cstring>
#include <random>

#include "runtime/base/address.h"

namespace trampc::runtime {
namespace {

using Bytes = std::vector<uint8_t>;
constexpr uint8_t kReturn = 0xc3;

// A page of code, and one of data.
struct Pages {
  Pages()
      : start(static_cast<uint8_t*>(mmap(nullptr, 2 * kPageSize, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {}
  ~Pages() { munmap(start, 2 * kPageSize); }
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  void Put(size_t offset, const Bytes& code) const {
    REQUIRE(mprotect(start, kPageSize, PROT_READ | PROT_WRITE) == 0);
    std::memset(start + offset, kReturn, 256);
    std::memcpy(start + offset, code.data(), code.size());
    REQUIRE(mprotect(start, kPageSize, PROT_READ | PROT_EXEC) == 0);
  }
  // The result, and then the word of data.
  std::pair<uint64_t, uint64_t> Call(size_t offset, uint64_t argument) const {
    auto* const data = At<volatile uint64_t>(AddressOf(start) + kPageSize);
    *data = 1000;
    const uint64_t result = At<uint64_t(uint64_t)>(AddressOf(start) + offset)(argument);
    return {result, uint64_t{*data}};
  }

  uint8_t* start;
};

// For offset 0 of the first page. Its jumps all go forward.
Bytes RandomFunction(std::mt19937& random) {
  struct Piece {
    Bytes code;
    size_t field = 0;   // Of a distance, from the piece's end; 0 if it has none.
    size_t target = 0;  // A piece; 0 for the data.
  };
  const size_t count = 2 + random() % 9;
  std::vector<Piece> pieces = {
      {{0xf3, 0x0f, 0x1e, 0xfa, 0x48, 0x89, 0xf8}}};  // endbr64; mov rax, rdi
  while (pieces.size() < count) {
    const size_t later = pieces.size() + 1 + random() % (count - pieces.size());
    const auto bit = static_cast<uint8_t>(1 << random() % 4);
    const Piece choices[] = {
        {{0x48, 0x83, 0xc0, bit}},                        // add rax, bit
        {{0x48, 0x03, 0x05, 0, 0, 0, 0}, 4},              // add rax, [data]
        {{0x48, 0x83, 0x05, 0, 0, 0, 0, bit}, 5},         // add [data], bit
        {{0x40, 0xf6, 0xc7, bit, 0x74, 0}, 1, later},     // test dil, bit; je
        {{0xa8, bit, 0x0f, 0x85, 0, 0, 0, 0}, 4, later},  // test al, bit; jne.near
        {{0xeb, 0}, 1, later},                            // jmp
        {{0x0f, 0x1f, 0x00}},                             // nop
        {{kReturn}}};
    pieces.push_back(choices[random() % std::size(choices)]);
  }
  pieces.push_back({{kReturn}});
  std::vector<size_t> starts = {0};
  for (const Piece& piece : pieces) starts.push_back(starts.back() + piece.code.size());
  Bytes code;
  for (const auto& [bytes, field, target] : pieces) {
    code.insert(code.end(), bytes.begin(), bytes.end());
    const auto distance =
        static_cast<int32_t>((target != 0 ? starts[target] : kPageSize) - code.size());
    if (field != 0) std::memcpy(&code[code.size() - field], &distance, field == 1 ? 1 : 4);
  }
  return code;
}

TEST_CASE("a copy does what its hook does") {
  constexpr size_t kElsewhere = 1001;
  const Pages pages;
  std::mt19937 random(18);
  for (int round = 0; round < 2000; ++round) {
    CAPTURE(round);
    pages.Put(0, RandomFunction(random));
    const CopiedHook copy = CopyHook(AddressOf(pages.start)).value_or(CopiedHook());
    REQUIRE(!copy.code.empty());
    Bytes code(copy.code.size());
    copy.Stamp(AddressOf(pages.start) + kElsewhere, code.data());
    // It must run on past its end, where this doubles the result.
    code.insert(code.end(), {0x48, 0x01, 0xc0});
    pages.Put(kElsewhere, code);
    for (uint64_t argument = 0; argument < 16; ++argument) {
      const auto [result, data] = pages.Call(0, argument);
      REQUIRE(pages.Call(kElsewhere, argument) == std::pair(2 * result, data));
    }
  }
}

TEST_CASE("a hook that needs a frame, or goes elsewhere, is called") {
  const Pages pages;
  for (const Bytes& code :
       std::vector<Bytes>{{0x53, 0x5b},                 // push rbx; pop rbx
                          {0x48, 0x8b, 0x04, 0x24},     // mov rax, [rsp]
                          {0x48, 0x8b, 0x45, 0x08},     // mov rax, [rbp+8]
                          {0x41, 0xff, 0xc4},           // inc r12d
                          {0xe8, 0, 0, 0, 0},           // call
                          {0xff, 0xe0},                 // jmp rax
                          {0xff, 0x25, 0, 0, 0, 0},     // jmp [rip]
                          {0xe9, 0, 1, 0, 0},           // a jump past the limit
                          {0x74, 0x01, 0xb0, kReturn},  // a jump into an instruction
                          {0x0f, 0x05},                 // syscall
                          {0xcc},                       // a breakpoint
                          {0xc2, 8, 0},                 // ret 8
                          Bytes(100, 0x99)}) {          // too long
    pages.Put(0, code);
    CHECK_FALSE(CopyHook(AddressOf(pages.start)).has_value());
  }
}

}  // namespace
}  // namespace trampc::runtime
