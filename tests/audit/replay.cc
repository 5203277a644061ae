#include "tests/audit/replay.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>
#include <vector>

#include "tests/check/stand_ins.h"

namespace trampc::testing {
namespace {

using nlohmann::json;

enum Role : uint8_t { kEnter, kProgram, kExit, kImageEnter, kImageExit, kBody };

constexpr uint64_t kPage = 4096;
// Kernel code lies in the top 2 GiB, and no damaged call reaches more than as much again.
constexpr uint64_t kLowest = -(uint64_t{4} << 30);
constexpr uint64_t kWindow = uint64_t{7} << 30;
constexpr uint64_t kLink = 0x7777000077770000;

uint64_t Number(const json& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }
uint64_t LowBytes(int count) { return count >= 8 ? ~uint64_t{0} : (uint64_t{1} << 8 * count) - 1; }

struct Program {
  uint64_t prog = 0;
  bool sees_result = false;
  bool gives_verdict = false;
  bool is_session = false;
  bool has_cookie = false;
};

// What the stand-ins know and do, in the child.
struct {
  std::vector<Program> programs;  // A session is one, though it runs twice.
  std::vector<size_t> places;     // For each argument word: a register, or 6 plus a stack word.
  std::vector<uint64_t> masks;
  uint64_t result_mask;
  bool has_ip;
  bool passes_rax;
  bool stands_alone;
  size_t turned_away;
  size_t overrides;
  uint64_t* run_ctx;
  uint32_t called;  // Which program; the way into its stand-in sets this.
  uint64_t hash;
} now;

void Note(uint64_t word) {
  now.hash =
      ((now.hash ^ word) * 0x9e3779b97f4a7c15 >> 29) ^ (now.hash + word) * 0xff51afd7ed558ccd;
}

[[gnu::no_sanitize_address]] uint64_t RunProgram(const Arrival& arrival) {
  const Program& program = now.programs[now.called];
  auto* ctx = reinterpret_cast<uint64_t*>(arrival.arguments[0]);
  Note(now.called);
  Note(now.run_ctx[0]);
  Note(ctx[-1] & 0xff);
  for (size_t i = 0; i < now.masks.size(); ++i) Note(ctx[i] & now.masks[i]);
  if (now.has_ip) Note(ctx[-2]);
  if (program.sees_result) Note(ctx[now.masks.size()] & now.result_mask);
  if (program.is_session) Note(ctx[-1] >> 63);
  if (program.has_cookie) Note(std::exchange(*(ctx - (ctx[-1] >> 8 & 0xff)), program.prog));
  if (!program.gives_verdict) return 0x0badbadbadbad000 + now.called;
  return now.called == now.overrides ? 0x0e0e0e0e0e0e0e0e : 0;
}

// Memory for the kernel's addresses, at the same distances from one another.
class Window {
 public:
  char* At(uint64_t address) const { return base_ + (address - kLowest); }

  void Write(uint64_t address, const void* bytes, size_t size) {
    for (uint64_t page = address & -kPage; page < address + size; page += kPage) {
      if (!pages_.insert(page).second) continue;
      mprotect(At(page), kPage, PROT_READ | PROT_WRITE);
      std::memset(At(page), 0xcc, kPage);
    }
    std::memcpy(At(address), bytes, size);
  }

  void Branch(char opcode, uint64_t from, uint64_t to) {
    Write(from, &opcode, 1);
    const auto distance = static_cast<uint32_t>(to - from - 5);
    Write(from + 1, &distance, sizeof distance);
  }

  // mov r11, &now.called; mov dword [r11], number; jmp [rip]
  void StandIn(uint64_t address, void (*stand_in)(), uint32_t number = 0) {
    std::string way = "\x49\xbb";
    const auto append = [&](auto value) {
      way.append(reinterpret_cast<char*>(&value), sizeof(decltype(value)));
    };
    append(reinterpret_cast<uintptr_t>(&now.called));
    way += "\x41\xc7\x03";
    append(number);
    way += "\xff\x25";
    append(uint32_t{0});
    append(reinterpret_cast<uintptr_t>(stand_in));
    Write(free_, way.data(), way.size());
    Branch('\xe9', address, std::exchange(free_, free_ + 32));
  }

  void Seal() const {
    for (const uint64_t page : pages_) mprotect(At(page), kPage, PROT_READ | PROT_EXEC);
  }

 private:
  char* base_ = static_cast<char*>(
      mmap(nullptr, kWindow, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  std::set<uint64_t> pages_;
  uint64_t free_ = 0xffffffffa0000000 + (uint64_t{31} << 24);
};

bool HasFlag(const json& capture, const std::string& name) {
  return capture["flags"].dump().find("\"BPF_TRAMP_F_" + name + "\"") != std::string::npos;
}

void ReadSignature(const json& capture) {
  size_t next_register = 0;
  size_t next_stack = 6;
  for (const json& argument : capture["function"]["args"]) {
    const int size = argument["size"];
    size_t& next = next_register + (size + 7) / 8 <= 6 ? next_register : next_stack;
    for (int left = size; left > 0; left -= 8) {
      now.places.push_back(next++);
      now.masks.push_back(LowBytes(left));
    }
  }
  now.result_mask = LowBytes(capture["function"]["ret"]["size"]);
  now.has_ip = HasFlag(capture, "IP_ARG");
  now.passes_rax = HasFlag(capture, "TAIL_CALL_CTX");
  now.stands_alone = !HasFlag(capture, "CALL_ORIG") && !HasFlag(capture, "RESTORE_REGS");
}

void PlacePrograms(const json& capture, Window& window) {
  for (const auto& [phase, programs] : capture["programs"].items()) {
    for (const json& it : programs) {
      if (std::ranges::count(now.programs, Number(it["prog"]), &Program::prog) > 0) continue;
      window.StandIn(Number(it["enter"]), StandIn0);
      window.StandIn(Number(it["bpf_func"]), StandIn1, now.programs.size());
      window.StandIn(Number(it["exit"]), StandIn2);
      now.programs.push_back({Number(it["prog"]), phase != "fentry" || it["session"],
                              phase == "fmod_ret", it["session"], it["session_cookie"]});
    }
  }
}

// Returns what the caller calls.
const void* Place(const json& capture, std::span<const uint8_t> code, Window& window) {
  const json& addresses = capture["addresses"];
  const uint64_t image = Number(addresses["image"]);
  window.Write(image, code.data(), code.size());
  PlacePrograms(capture, window);
  if (HasFlag(capture, "CALL_ORIG")) {
    window.StandIn(Number(addresses["tramp_enter"]), StandIn3);
    window.StandIn(Number(addresses["tramp_exit"]), StandIn4);
  }
  if (addresses["return_thunk"].is_string())
    window.Write(Number(addresses["return_thunk"]), "\xc3", 1);
  if (addresses["call_depth_counter"].is_string())
    mprotect(window.At(Number(addresses["call_depth_counter"]) & -kPage), kPage,
             PROT_READ | PROT_WRITE);
  if (now.stands_alone) return window.At(image);
  const uint64_t site = Number(addresses["func_addr"]) + (capture["function"]["endbr"] ? 4 : 0);
  const bool jumps = HasFlag(capture, "CALL_ORIG") && !HasFlag(capture, "SKIP_FRAME");
  window.Branch(jumps ? '\xe9' : '\xe8', site, image);
  window.StandIn(site + 5, StandIn5);
  return window.At(site);
}

void Drive(const void* function, size_t turned_away, size_t overrides) {
  now.turned_away = turned_away;
  now.overrides = overrides;
  std::array<uint64_t, 21> given = {};
  for (size_t i = 0; i < given.size(); ++i)
    given[i] = 0x0101010101010101 * (i + 0x21) + 0x00102030405060;
  std::array<uint64_t, 8> after = {};
  DriveTrial(function, given.data(), after.data());
  // A struct_ops program that is turned away leaves no result.
  if (!now.stands_alone || turned_away == SIZE_MAX) Note(after[0] & now.result_mask);
  for (const uint64_t kept : std::span(after).subspan(1)) Note(kept);
}

uint64_t RunAll(const json& capture, std::span<const uint8_t> code) {
  Window window;
  ReadSignature(capture);
  const void* function = Place(capture, code, window);
  window.Seal();
  const itimerval patience = {.it_value = {.tv_usec = 200'000}};
  setitimer(ITIMER_VIRTUAL, &patience, nullptr);
  Drive(function, SIZE_MAX, SIZE_MAX);
  for (size_t i = 0; i < now.programs.size(); ++i) {
    Drive(function, i, SIZE_MAX);
    if (now.programs[i].gives_verdict) Drive(function, SIZE_MAX, i);
  }
  return now.hash;
}

}  // namespace

bool CanReplay(const json& capture) {
  const auto is_wide_integer = [](const json& it) { return it["size"] > 8 && !it["struct"]; };
  return capture["function"]["ret"]["size"] <= 8 &&
         std::ranges::none_of(capture["function"]["args"], is_wide_integer);
}

std::optional<uint64_t> Replay(const json& capture, std::span<const uint8_t> code) {
  static auto* const shared = static_cast<std::optional<uint64_t>*>(
      mmap(nullptr, kPage, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  shared->reset();
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    for (const int signal : {SIGSEGV, SIGILL, SIGBUS, SIGTRAP, SIGFPE, SIGABRT})
      std::signal(signal, SIG_DFL);
    close(STDERR_FILENO);
    alarm(20);
    *shared = RunAll(capture, code);
    _exit(0);
  }
  waitpid(child, nullptr, 0);
  return *shared;
}

extern "C" [[gnu::no_sanitize_address]] uint64_t Arrive(const Arrival* arrival, int number) {
  const std::array<uint64_t, 6>& arguments = arrival->arguments;
  Note(number);
  if (number != kProgram && number != kBody) Note(arguments[0]);
  switch (number) {
    case kEnter: {
      now.run_ctx = reinterpret_cast<uint64_t*>(arguments[1]);
      now.run_ctx[1] = kLink;
      const bool is_turned_away =
          now.turned_away != SIZE_MAX && now.programs[now.turned_away].prog == arguments[0];
      return is_turned_away ? 0 : ~arguments[0] | uint64_t{1} << 62;
    }
    case kProgram: return RunProgram(*arrival);
    case kExit:
      Note(arguments[1]);
      Note(arguments[2] - reinterpret_cast<uintptr_t>(now.run_ctx));
      Note(now.run_ctx[1]);
      return 0xbad;
    case kBody:
      for (size_t i = 0; i < now.places.size(); ++i) {
        const size_t place = now.places[i];
        Note((place < 6 ? arguments[place] : arrival->rsp[place - 5]) & now.masks[i]);
      }
      if (now.passes_rax) Note(arrival->rax);
      return 0xb0d1b0d2b0d3b0d4;
    default: return 0xbad;
  }
}

}  // namespace trampc::testing
