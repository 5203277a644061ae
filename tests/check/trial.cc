#include "tests/check/trial.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>
#include <vector>

#include "backend_x86/encoder.h"
#include "compiler/cases/case_options.h"
#include "tests/check/stand_ins.h"

namespace trampc::testing {
namespace {

enum Routine { kEnter, kProgram, kExit, kImageEnter, kImageExit, kBody };

struct Trial {
  std::vector<int> sizes;
  std::string hooks;
  std::vector<std::string> settings;
  int overrides = -1;    // The fmod_ret program that returns a verdict.
  int turned_away = -1;  // The program whose enter routine returns zero.

  bool Has(const std::string& setting) const {
    return std::ranges::count(settings, setting + "=true") > 0;
  }
};

const std::vector<Trial> kTrials = {
    {{8, 4}, "fentry"},
    {{8, 8, 8, 8, 8, 8, 4},
     "fentry+ip,fentry",
     {"tail_call_ctx=true", "hooks[1].jited=false"},
     -1,
     0},
    {{}, "fexit"},
    {{8, 8, 8}, "fsession+cookie,fsession,fsession+cookie+ip,fentry,fexit"},
    {{8, 8, 8, 8, 8, 16, 8, 8, 16}, "fmod_ret,fmod_ret,fexit+ip", {"tail_call_ctx=true"}},
    {{8}, "fmod_ret,fmod_ret,fmod_ret,fsession+cookie", {}, 1},
    {{8, 8, 8, 8, 8, 8, 2}, "fmod_ret,fexit", {"skip_frame=true"}, -1, 0},
    {{16, 8, 8, 8, 8, 8, 8}, "fsession+cookie*2", {"skip_frame=true", "orig_stack=true"}},
    {{8, 8, 8, 8, 8, 8, 8, 8}, "struct_ops"},
};

constexpr uint64_t kBodyResult = 0xb0d1000000000001;
constexpr uint64_t kImage = 0x1111000011110000;
constexpr uint64_t kLink = 0x7777000077770000;
constexpr size_t kFunctionOffset = 4096;
constexpr size_t kHiddenRax = 14;
uint64_t Tagged(uint64_t tag, size_t hook) { return tag << 48 | hook; }

// Part of the program's own image, so that 32-bit calls reach the stand-ins.
alignas(4096) std::array<char, 8192> pages;

// The state of the one trial that is running.
struct {
  const Trial* trial;
  Json hooks;
  std::array<uint64_t, 21> given;  // 6 registers, 8 stack words, rax and the callee-saved.
  std::vector<size_t> places;      // For each argument word, where in `given` it is.
  std::vector<uint64_t> masks;     // And which of its bits count.
  std::vector<std::pair<Routine, size_t>> script;  // The calls to come, last first.
  uint64_t* run_ctx;
  uint64_t result;
  bool is_return;
  bool is_aligned;
  bool has_ip;
} now;

enum Complaint { kFine, kOrder, kBracket, kContext, kCookie, kArguments, kAlignment, kReturn };
constexpr std::array kComplaints = {
    "",          "calls out of order", "a bracket routine's arguments",
    "ctx",       "a cookie",           "the body's arguments",
    "alignment", "the state on return"};

void Demand(bool truth, Complaint complaint) {
  if (!truth) _exit(complaint);
}

[[gnu::no_sanitize_address]] uint64_t RunProgram(const Arrival& arrival, size_t hook) {
  auto* ctx = reinterpret_cast<uint64_t*>(arrival.arguments[0]);
  const std::string kind = now.hooks[hook]["kind"];
  const size_t count = now.places.size();
  Demand((ctx[-1] & 0xff) == count && now.run_ctx[0] == Tagged(0xc0, hook), kContext);
  for (size_t i = 0; i < count; ++i)
    Demand(((ctx[i] ^ now.given[now.places[i]]) & now.masks[i]) == 0, kContext);
  if (!now.hooks[hook].value("jited", true))
    Demand(arrival.arguments[1] == Tagged(0x15, hook), kContext);
  if (now.has_ip) Demand(ctx[-2] == reinterpret_cast<uintptr_t>(&pages[kFunctionOffset]), kContext);
  if (kind != "fentry" && kind != "struct_ops") Demand(ctx[count] == now.result, kContext);
  if (kind == "fsession") Demand(ctx[-1] >> 63 == now.is_return, kContext);
  if (now.hooks[hook].contains("session_cookie")) {
    uint64_t& cookie = *(ctx - (ctx[-1] >> 8 & 0xff));
    Demand(cookie == (now.is_return ? Tagged(0x5e, hook) : 0), kCookie);
    cookie = Tagged(0x5e, hook);
  }
  if (kind == "struct_ops" || static_cast<int>(hook) == now.trial->overrides) {
    now.is_return = true;
    return now.result = Tagged(0x0e, hook);
  }
  return kind == "fmod_ret" ? 0 : 0xbad;
}

[[gnu::no_sanitize_address]] uint64_t RunBody(const Arrival& arrival) {
  for (size_t i = 0; i < now.places.size(); ++i) {
    const size_t place = now.places[i];
    Demand((((place < 6 ? arrival.arguments[place] : arrival.rsp[place - 5]) ^ now.given[place]) &
            now.masks[i]) == 0,
           kArguments);
  }
  if (now.trial->Has("tail_call_ctx")) Demand(arrival.rax == now.given[kHiddenRax], kArguments);
  now.is_return = true;
  return now.result = kBodyResult;
}

void PlaceArguments(const Trial& trial) {
  now.places.clear();
  now.masks.clear();
  size_t next_register = 0;
  size_t next_stack = 6;
  for (const int size : trial.sizes) {
    size_t& next = next_register + (size + 7) / 8 <= 6 ? next_register : next_stack;
    for (int left = size; left > 0; left -= 8) {
      now.places.push_back(next++);
      now.masks.push_back(left >= 8 ? ~uint64_t{0} : (uint64_t{1} << 8 * left) - 1);
    }
  }
}

// Returns whether the trampoline itself calls the body.
bool WriteScript(const Trial& trial) {
  std::vector<std::pair<Routine, size_t>> script;
  const auto run = [&](std::initializer_list<const char*> kinds) {
    bool any = false;
    for (size_t hook = now.hooks.size(); hook-- > 0;) {
      if (std::ranges::count(kinds, now.hooks[hook]["kind"].get<std::string>()) == 0) continue;
      any = true;
      script.emplace_back(kEnter, hook);
      if (static_cast<int>(hook) != trial.turned_away) script.emplace_back(kProgram, hook);
      script.emplace_back(kExit, hook);
      if (static_cast<int>(hook) == trial.overrides) break;
    }
    return any;
  };
  run({"fentry", "fsession", "struct_ops"});
  bool calls_body = run({"fmod_ret"});
  if (trial.overrides < 0 && trial.hooks != "struct_ops") script.emplace_back(kBody, 0);
  calls_body |= run({"fexit", "fsession"});
  if (calls_body) {
    script.insert(script.begin(), {kImageEnter, 0});
    script.emplace_back(kImageExit, 0);
  }
  now.script.assign(script.rbegin(), script.rend());
  return calls_body;
}

Json MakeCase(const Spec& spec, const Trial& trial) {
  const auto address = [](auto* pointer) { return reinterpret_cast<uintptr_t>(pointer); };
  Json object = {{"function", {{"args", Json::array()}, {"ret", {{"size", 8}}}, {"endbr", false}}},
                 {"addresses",
                  {{"image", address(pages.data())},
                   {"func_addr", address(&pages[kFunctionOffset])},
                   {"tramp_image", kImage},
                   {"tramp_enter", address(StandIn3)},
                   {"tramp_exit", address(StandIn4)}}}};
  for (const int size : trial.sizes)
    object["function"]["args"].push_back({{"size", size}, {"struct", size > 8}});
  ApplyHooks(spec, trial.hooks, object);
  for (const std::string& setting : trial.settings) ApplyAssignment(spec, setting, object);
  for (size_t hook = 0; hook < object["hooks"].size(); ++hook) {
    object["hooks"][hook].update({{"prog", Tagged(0x90, hook)},
                                  {"insns", Tagged(0x15, hook)},
                                  {"bpf_cookie", Tagged(0xc0, hook)},
                                  {"enter", address(StandIn0)},
                                  {"bpf_func", address(StandIn1)},
                                  {"exit", address(StandIn2)}});
  }
  return object;
}

void WriteBranch(char opcode, size_t at, const void* target) {
  const auto distance = static_cast<int32_t>(static_cast<const char*>(target) - &pages[at + 5]);
  pages[at] = opcode;
  std::memcpy(&pages[at + 1], &distance, sizeof distance);
}

void RunTrial(const Spec& spec, const Trial& trial) {
  const Json object = MakeCase(spec, trial);
  const Case input = BindCase(spec, object, {});
  Compiler compiler(spec);
  if (compiler.Compile(input)) return;
  now.trial = &trial;
  now.hooks = object["hooks"];
  now.result = 0;
  now.is_return = false;
  now.has_ip = trial.hooks.find("+ip") != std::string::npos;
  for (size_t i = 0; i < now.given.size(); ++i) now.given[i] = 0x0101010101010101 * (i + 0x21);
  PlaceArguments(trial);
  const bool calls_body = WriteScript(trial);
  now.is_aligned = calls_body && now.places.size() > 6;

  mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE);
  pages.fill('\xcc');
  std::ranges::copy(compiler.code().bytes, pages.begin());
  const bool jumps = trial.hooks == "struct_ops" || (calls_body && !trial.Has("skip_frame"));
  WriteBranch(jumps ? '\xe9' : '\xe8', kFunctionOffset, pages.data());
  WriteBranch('\xe9', kFunctionOffset + 5, reinterpret_cast<const void*>(StandIn5));
  mprotect(pages.data(), pages.size(), PROT_READ | PROT_EXEC);

  std::array<uint64_t, 8> after = {};
  DriveTrial(&pages[kFunctionOffset], now.given.data(), after.data());
  Demand(now.script.empty(), kOrder);
  Demand(after[0] == now.result && after[7] == 0 &&
             std::equal(&after[1], &after[7], &now.given[kHiddenRax + 1]),
         kReturn);
}

}  // namespace

std::string FindMisbehaviour(const Spec& spec) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core = {0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    for (const int signal : {SIGSEGV, SIGILL, SIGBUS, SIGTRAP, SIGFPE, SIGABRT})
      std::signal(signal, SIG_DFL);
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    alarm(20);
    for (const Trial& trial : kTrials) {
      try {
        RunTrial(spec, trial);
      } catch (const InputError&) {
        continue;  // No code came of it, so none misbehaves.
      }
    }
    _exit(kFine);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) && WEXITSTATUS(status) < std::ssize(kComplaints)
             ? kComplaints[WEXITSTATUS(status)]
             : "a crash";
}

extern "C" [[gnu::no_sanitize_address]] uint64_t Arrive(const Arrival* arrival, int number) {
  Demand(!now.script.empty() && now.script.back().first == number, kOrder);
  const size_t hook = now.script.back().second;
  now.script.pop_back();
  if (now.is_aligned) Demand(reinterpret_cast<uintptr_t>(arrival->rsp) % 16 == 8, kAlignment);
  const std::array<uint64_t, 6>& arguments = arrival->arguments;
  const uint64_t start = static_cast<int>(hook) == now.trial->turned_away ? 0 : Tagged(0x57, hook);
  switch (number) {
    case kEnter:
      Demand(arguments[0] == Tagged(0x90, hook), kBracket);
      now.run_ctx = reinterpret_cast<uint64_t*>(arguments[1]);
      now.run_ctx[1] = kLink;
      return start;
    case kProgram: return RunProgram(*arrival, hook);
    case kExit:
      Demand(arguments[0] == Tagged(0x90, hook) && arguments[1] == start &&
                 arguments[2] == reinterpret_cast<uintptr_t>(now.run_ctx) &&
                 now.run_ctx[1] == kLink,
             kBracket);
      return 0xbad;
    case kBody: return RunBody(*arrival);
    default: Demand(arguments[0] == kImage, kBracket); return 0xbad;
  }
}

}  // namespace trampc::testing
