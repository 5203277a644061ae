// Linux 7.0's trampolines, called as the kernel calls them, with stand-ins for the kernel's
// routines and for BPF programs. What a program sees is read the way the verifier would read it.
#include <functional>
#include <vector>

#include "tests/executed/code_page.h"

namespace trampc::testing {
namespace {

using Words = std::vector<uint64_t>;

struct Program {
  std::string hook;
  uint64_t attach_cookie = 0;
  std::function<uint64_t(uint64_t* ctx)> run;
  bool may_run = true;
};

uint64_t Count(const uint64_t* ctx) { return ctx[-1] & 0xff; }
Words Arguments(const uint64_t* ctx) { return {ctx, ctx + Count(ctx)}; }
uint64_t Result(const uint64_t* ctx) { return ctx[Count(ctx)]; }
bool IsReturn(const uint64_t* ctx) { return ctx[-1] >> 63 != 0; }
uint64_t& SessionCookie(uint64_t* ctx) { return *(ctx - (ctx[-1] >> 8 & 0xff)); }

constexpr uint64_t kStartTime = 0x1122334455667788;
constexpr uint64_t kBodyResult = 0xfeed00000000beef;

struct Kernel {
  const Program* current = nullptr;
  const uint64_t* run_ctx = nullptr;
  std::string log;
  Words body_arguments;
} kernel;

uint64_t AttachCookie() { return kernel.run_ctx[0]; }

uint64_t EnterProgram(const Program* program, uint64_t* run_ctx) {
  kernel.current = program;
  kernel.run_ctx = run_ctx;
  run_ctx[1] = ~uint64_t{0};
  return program->may_run ? kStartTime : 0;
}

uint64_t RunProgram(uint64_t* ctx) {
  kernel.log += kernel.current->hook + " ";
  return kernel.current->run(ctx);
}

uint64_t ExitProgram(const Program* program, uint64_t start, const uint64_t* run_ctx) {
  CHECK(program == kernel.current);
  CHECK(start == (program->may_run ? kStartTime : 0));
  CHECK(run_ctx == kernel.run_ctx);
  CHECK(run_ctx[1] == ~uint64_t{0});
  return 99;
}

void EnterImage(const Kernel* image) { kernel.log += image == &kernel ? "[ " : "? "; }
void ExitImage(const Kernel* image) { kernel.log += image == &kernel ? "]" : "?"; }

template <typename... Word>
uint64_t Body(Word... words) {
  kernel.log += "body ";
  kernel.body_arguments = {words...};
  return kBodyResult;
}

// Whatever the trampoline fails to write is then not zero by luck.
[[gnu::no_sanitize_address]] void SoilStack() {
  volatile uint64_t words[512];
  for (volatile uint64_t& word : words) word = 0xa5a5a5a5a5a5a5a5;
}

constexpr size_t kFunctionOffset = 4096;
char* const kFunction = &code_pages[kFunctionOffset];

std::string Branch(char opcode, const char* from, const void* to) {
  const auto distance =
      static_cast<int32_t>(reinterpret_cast<intptr_t>(to) - reinterpret_cast<intptr_t>(from) - 5);
  return opcode + std::string(reinterpret_cast<const char*>(&distance), sizeof distance);
}

// Attaches the programs, in order, to a function of these words, and calls it.
template <typename... Word>
uint64_t Trace(const std::vector<Program>& programs, bool can_jump, Word... words) {
  std::string signature = "long f(";
  for (size_t i = 0; i < sizeof...(words); ++i) signature += i == 0 ? "long" : ", long";
  std::string hooks;
  std::string inputs = Set("image", code_pages.data()) + Set("func_addr", kFunction) +
                       Set("tramp_image", &kernel) + Set("tramp_enter", EnterImage) +
                       Set("tramp_exit", ExitImage);
  bool calls_body = false;
  for (size_t i = 0; i < programs.size(); ++i) {
    const std::string hook = "hooks[" + std::to_string(i) + "].";
    hooks += (i == 0 ? "" : ",") + programs[i].hook;
    inputs += Set(hook + "prog", &programs[i]) + Set(hook + "enter", EnterProgram) +
              Set(hook + "bpf_func", RunProgram) + Set(hook + "exit", ExitProgram) +
              Set(hook + "bpf_cookie", reinterpret_cast<void*>(programs[i].attach_cookie));
    calls_body |= !programs[i].hook.starts_with("fentry");
  }
  LoadCode(0, Emit("linux-7.0 --signature '" + signature + ")' --hooks " + hooks + inputs +
                   " --set endbr=false --set ftrace_jmp=" + (can_jump ? "true" : "false")));

  // The function is its patch site, then a jump to its body. A struct_ops hook has neither.
  const bool jumps = programs[0].hook == "struct_ops" || (can_jump && calls_body);
  LoadCode(kFunctionOffset,
           Branch(jumps ? '\xe9' : '\xe8', kFunction, code_pages.data()) +
               Branch('\xe9', kFunction + 5, reinterpret_cast<const void*>(Body<Word...>)));
  kernel = {};
  SoilStack();
  return reinterpret_cast<uint64_t (*)(Word...)>(kFunction)(words...);
}

template <size_t... kIndex>
void CheckArgumentsAndResult(std::index_sequence<kIndex...>) {
  const Words given = {(0x8877665544332200 + kIndex)...};
  const auto before = [&](uint64_t* ctx) {
    CHECK(Arguments(ctx) == given);
    return 7;
  };
  const auto after = [&](uint64_t* ctx) {
    CHECK(Result(ctx) == kBodyResult);
    return before(ctx);
  };
  for (const bool can_jump : {false, true}) {
    CAPTURE(given.size());
    CAPTURE(can_jump);
    CHECK(Trace({{"fentry", 0, before}}, can_jump, given[kIndex]...) == kBodyResult);
    CHECK(kernel.log == "fentry body ");
    CHECK(kernel.body_arguments == given);

    CHECK(Trace({{"fentry", 0, before}, {"fexit", 0, after}}, can_jump, given[kIndex]...) ==
          kBodyResult);
    CHECK(kernel.log == "[ fentry body fexit ]");
    CHECK(kernel.body_arguments == given);
  }
}

TEST_CASE("programs and the body see the arguments, and fexit and the caller see the result") {
  CheckArgumentsAndResult(std::make_index_sequence<0>());
  CheckArgumentsAndResult(std::make_index_sequence<3>());
  CheckArgumentsAndResult(std::make_index_sequence<6>());
  CheckArgumentsAndResult(std::make_index_sequence<7>());
  CheckArgumentsAndResult(std::make_index_sequence<12>());
}

TEST_CASE("each session has its own cookie, zero on entry and kept until the return") {
  const auto session = [](uint64_t mark) {
    return [mark](uint64_t* ctx) {
      CHECK(IsReturn(ctx) == Contains(kernel.log, "body"));
      CHECK(SessionCookie(ctx) == (IsReturn(ctx) ? mark : 0));
      CHECK(Result(ctx) == (IsReturn(ctx) ? kBodyResult : 0));
      CHECK(Arguments(ctx) == Words{5});
      CHECK(ctx[-2] == reinterpret_cast<uintptr_t>(kFunction));
      SessionCookie(ctx) = mark;
      return 0;
    };
  };
  const auto without_cookie = [](uint64_t* ctx) {
    CHECK(IsReturn(ctx) == Contains(kernel.log, "body"));
    return 0;
  };
  for (const bool can_jump : {false, true}) {
    CHECK(Trace({{"fsession+cookie", 0, session(111)},
                 {"fsession", 0, without_cookie},
                 {"fsession+cookie+ip", 0, session(222)}},
                can_jump, uint64_t{5}) == kBodyResult);
    CHECK(kernel.log ==
          "[ fsession+cookie+ip fsession fsession+cookie body "
          "fsession+cookie+ip fsession fsession+cookie ]");
  }
}

TEST_CASE("each program finds its own attach cookie in run_ctx") {
  std::vector<Program> programs;
  Words given;
  const Words cookies = {0, 7, 0xffffffff, 0x100000000, 0xffffffff80000000, ~uint64_t{0}};
  for (const uint64_t cookie : cookies) {
    programs.insert(programs.begin(), {"fentry", cookie, [&](uint64_t*) {
                                         return given.emplace_back(AttachCookie());
                                       }});
  }
  Trace(programs, true);
  CHECK(given == cookies);
}

TEST_CASE("an fmod_ret program that returns non-zero skips the body and later fmod_ret programs") {
  for (const uint64_t verdict : {uint64_t{0}, static_cast<uint64_t>(-13)}) {
    const uint64_t result = verdict != 0 ? verdict : kBodyResult;
    const auto allow = [](uint64_t* ctx) { return Result(ctx); };
    const auto after = [&](uint64_t* ctx) {
      CHECK(Result(ctx) == result);
      return 1;
    };
    CHECK(Trace({{"fmod_ret", 0, allow},
                 {"fmod_ret", 0, [&](uint64_t*) { return verdict; }},
                 {"fmod_ret", 0, allow},
                 {"fexit", 0, after}},
                true, uint64_t{1}) == result);
    CHECK(kernel.log == (verdict != 0 ? "[ fmod_ret fmod_ret fexit ]"
                                      : "[ fmod_ret fmod_ret fmod_ret body fexit ]"));
  }
}

TEST_CASE("a program whose enter routine says no does not run") {
  CHECK(Trace({{"fmod_ret", 0, [](uint64_t*) { return 1; }, false}}, true) == kBodyResult);
  CHECK(kernel.log == "[ body ]");
}

TEST_CASE("a struct_ops program's result reaches the caller") {
  CHECK(Trace({{"struct_ops", 0, [](uint64_t* ctx) { return ctx[0] + ctx[1]; }}}, true,
              uint64_t{40}, uint64_t{1}) == 41);
  CHECK(kernel.log == "struct_ops ");
}

}  // namespace
}  // namespace trampc::testing
