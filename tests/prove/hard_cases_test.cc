// Specs that are right in all but a few cases, where the model is most easily kinder than the
// bytes.
#include <doctest/doctest.h>

#include "compiler/check/check.h"
#include "tests/prove/trials.h"
#include "tests/prove/verdicts.h"

namespace trampc::testing {
namespace {

Spec Stub(const std::string& declarations, const std::string& code) {
  return Resolve(Fill(
      "$\ncaller { has_body: false }\nblock main {\npush rbp; mov rbp, rsp\n$\nleave; ret\n}\n",
      {declarations, code}));
}

void CheckIsProved(const Spec& spec) {
  CHECK(BruteForce(spec).example == "");
  CHECK(ProofAlone(spec).proves());
}

void CheckIsNotProved(const Spec& spec, std::set<Check> failing) {
  const BruteForce all(spec);
  CHECK(!all.is_clean());
  CHECK(all.checks == failing);
  CHECK(!ProofAlone(spec).proves());
}

const std::string kHook = R"(
record Hook { kind: enum(early, late) spelled "KIND"; handler: code(hook) spelled "=SYMBOL" }
extern hook { reads rsp }
)";
const std::string kHooks = kHook + "input hooks: list(Hook, 2)\n";

TEST_CASE("bytes spoil the registers that they name") {
  for (const char* code : {"if n == 2 { bytes \"90\", rcx }; mov rax, rcx",
                           "if n == 2 { bytes \"90\", rdx, xmm1 }; movq rax, xmm1",
                           "if n == 2 { bytes \"90\", k1 }; kmovq rax, k1"})
    CheckIsNotProved(Stub("input n: 0..3", code), {Check::kSpoiled});
  CheckIsProved(Stub("input n: 0..3", "bytes \"90\", rcx; mov ecx, n; mov rax, rcx"));
}

TEST_CASE("one hook does not show where two go if their lists depend on each other") {
  const std::string lates = kHooks + "input lates: list(Hook, 2) = hooks where .kind == late\n";
  const std::string earlies = "input earlies: list(Hook, 2) = hooks where .kind == early";
  const std::string code = "for h in earlies + lates { call h.handler }";
  CheckIsProved(Stub(lates + earlies, code));
  CheckIsNotProved(Stub(lates + earlies + " and not any(lates)", code), {Check::kCallee});
  CheckIsNotProved(Stub(lates + "waive alone: callee if not any(lates) \"none runs\"",
                        "for h in lates { call h.handler }"),
                   {Check::kCallee});
}

TEST_CASE("a hook that is in no list matters only where the rules allow it") {
  const auto with_hooks = [](int most) {
    return Stub(kHook + Fill("input hooks: list(Hook, $)\n", {most}) +
                    "input lates: list(Hook, 2) = hooks where .kind == late\n"
                    "require has_late: any(lates) else EINVAL \"no\"",
                "for h in lates { call h.handler }");
  };
  // An early hook is refused when alone, and dropped beside a late one.
  CheckIsProved(with_hooks(1));
  CHECK(ProofAlone(with_hooks(2)).witness != "");
}

TEST_CASE("the flags are never mistaken for the number that set them") {
  // rax is 2 or 3, and those are also the places of its flags in the prover's table.
  CheckIsProved(Stub("input n: 1..3\ninput f: code(g)\nextern g { rdi holds 1 }",
                     "mov eax, 2 * n > 3 ? 3 : 2 * n; mov edi, 1; cmp rax, 2; jae done\n"
                     "mov edi, 0\ndone:\ncall f"));
}

TEST_CASE("a hook is not called where a number with many values decides against it") {
  const auto skipping = [](const char* test) {
    return Stub(kHooks + "input n: 0..200",
                Fill("$; je skip\nfor h in hooks { call h.handler }\nskip:", {test}));
  };
  CheckIsNotProved(skipping("mov eax, n; cmp eax, 77"), {Check::kCallee});
  CheckIsNotProved(skipping("mov eax, n; shr eax, 1; mov rcx, rax; cmp ecx, 77"), {Check::kCallee});
  CheckIsNotProved(skipping("mov eax, n; sub rax, 77; sete cl; cmp cl, 1"), {Check::kCallee});
  CheckIsProved(skipping("mov eax, n; add rax, 1; rdtsc; test eax, eax"));
}

TEST_CASE("an owner has one word") {
  const auto owning = [](const char* owner) {
    return Stub(Fill(R"(input n: 0..3
                        input hook: code(observer)
                        frame { words: u64[2] }
                        view ctx at words { first: [0] owner 0; second: [1] owner $ }
                        extern observer { rdi holds ctx })",
                     {owner}),
                "push 0; push 0; call hook(&words)");
  };
  CheckIsProved(owning("n + 1"));
  CheckIsNotProved(owning("n == 2 ? 0 : 1"), {Check::kOwnership});
}

TEST_CASE("a distance that the encoder works out must be within reach") {
  const std::string near = "input n: 0..3\ninput image: address\nencoding { origin: image";
  CheckIsProved(Stub(near + " }", "lea rax, mem[rip + image + 60 * n]"));
  CheckIsNotProved(Stub(near + "; max_distance: 100 }", "lea rax, mem[rip + image + 60 * n]"),
                   {Check::kJumpRange});
  CheckIsNotProved(Stub("input n: 0..3\nencoding { origin: 0x1000 }",
                        "lea rax, mem[rip + (n == 2 ? 0x100000000 : 0x2000)]"),
                   {Check::kJumpRange});
  CheckIsNotProved(Stub(near + " }", "jmp over; call image + (n == 2 ? 0x100000000 : 0)\nover:"),
                   {Check::kJumpRange});
}

TEST_CASE("an address may be a number, which is encoded otherwise than a symbol") {
  const auto failing = [](const std::string& declarations, const std::string& code) {
    const CheckReport report = CheckSpec(Stub("input key: address\n" + declarations, code), {});
    CHECK(report.is_exhaustive());
    std::set<Check> checks;
    for (const Finding& finding : report.findings) checks.insert(finding.check);
    return checks;
  };
  const std::string gated = R"(input gate: code(opens)
                               input hook: code(runs)
                               extern opens { gates hook }
                               extern runs {}
                               encoding { zero_with_xor: true })";
  const std::string then = "; je out; call hook\nout:";
  CHECK(failing(gated, "call gate; test rax, rax; mov rdi, key" + then) ==
        std::set{Check::kCallee});
  CHECK(failing(gated, "call gate; mov rdi, key; test rax, rax" + then).empty());
  CHECK(failing("encoding { max_size: 15 }", "mov.got rdi, key") == std::set{Check::kCodeSize});
  CHECK(failing("encoding { max_size: 16 }", "mov.got rdi, key").empty());
}

TEST_CASE("a number with a few values far apart is known in each") {
  CheckIsProved(
      Stub("input n: 0..3\ninput hook: code(told)\nextern told { rdi holds n == 2 ? 3 : n + 1 }",
           "mov.imm64 rdi, n == 2 ? 0x7f00000002 : n; inc dil; movzx edi, dil; call hook"));
}

TEST_CASE("a call through a register may go into the code itself") {
  CheckIsNotProved(
      Stub("input n: 0..3\ninput image: address\ninput other: address\nencoding { origin: image }",
           "mov r11, n == 2 ? image : other; call r11"),
      {});
}

TEST_CASE("a waiver of stray stores is shown to be unused") {
  const Spec spec = Stub("input n: 0..3\nwaive strays: bounds if n == 2 \"none does\"", "nop n");
  const ProofAlone proof(spec);
  CHECK(proof.proves());
  CHECK(proof.may_fire.empty());
}

TEST_CASE("the prover lets an owner's word differ between paths that never meet") {
  const Spec spec = Stub(R"(input n: 0..3
                            input one: code(first)
                            input other: code(second)
                            frame { words: u64[2] }
                            view ctx(i) at words { own: [i] owner 0 }
                            extern first { rdi holds ctx(0) }
                            extern second { rdi holds ctx(n == 2 ? 1 : 0) })",
                         "push 0; push 0; rdtsc; test eax, eax; je apart\n"
                         "call one(&words); leave; ret\napart:\ncall other(&words)");
  CHECK(BruteForce(spec).checks == std::set{Check::kOwnership});
  CHECK(ProofAlone(spec).proves());
}

// The concrete machine joins the two paths, and forgets that `is_set` says whether `value` is.
TEST_CASE("the prover keeps paths apart where a run of one case raises a false alarm") {
  const Spec spec = Stub("input n: 0..3\nframe { value: u64; is_set: u64 }", R"(
      sub rsp, 16; mov is_set, 0; rdtsc
      if n != 2 { mov value, 0 }
      test eax, eax; je skip
      mov value, 1; mov is_set, 1
    skip:
      cmp is_set, 0; je done
      mov rax, value
    done:)");
  CHECK(BruteForce(spec).checks == std::set{Check::kUnwritten});
  CHECK(ProofAlone(spec).proves());
}

}  // namespace
}  // namespace trampc::testing
