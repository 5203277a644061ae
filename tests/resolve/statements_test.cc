// What statements say that no command prints: offers, uses, and the meaning of shadowed names.
#include <doctest/doctest.h>

#include "compiler/resolve/resolve.h"

namespace trampc::testing {
namespace {

using Texts = std::vector<std::string>;

Spec Resolved(const std::string& text, const std::vector<SourceFile>& bundled = {}) {
  const auto read = [&](const std::string& path) {
    return path == "a.tramp" ? std::optional(text) : std::nullopt;
  };
  return ResolveSpec("a.tramp", {read, bundled});
}

// Each machine instruction as "MNEMONIC", or as "MNEMONIC CALLEE OPERAND" if it is an offer, with
// "claims " in front if claims precede it.
Texts Outline(const Spec& spec) {
  Texts lines;
  for (size_t i = 0; i < spec.code.size(); ++i) {
    const Statement& statement = spec.code[i];
    if (!statement.action.is_machine()) continue;
    std::string line(statement.action.row().name());
    if (statement.is_offer()) {
      line += " " + spec[statement.callee].name + " " + std::to_string(statement.callee_operand);
      if (spec.code[i - 1].action.is_claim()) line.insert(0, "claims ");
    }
    lines.push_back(line);
  }
  return lines;
}

TEST_CASE("every instruction that names a callee offers it") {
  CHECK(Outline(Resolved(R"(
    input f: code(e); input g: code(e); input data: address; input c: bool
    extern e { rdi holds 1 }
    block main {
      mov r11, f; call r11; push f + 4; jmp.got g; lea rax, mem[rip + f]
      mov rax, mem[rip + f]; mov rax, c ? data : g
    })")) == Texts{"claims mov f 1", "call", "claims push f 0", "claims jmp g 0", "claims lea f 1",
                   "mov", "mov", "claims mov g 1"});
}

TEST_CASE("an address whose contract makes no sense here is only data") {
  const std::string head = R"(
    record Hook { handler: code(e) }
    input hooks: list(Hook, 2)
    extern e(h) { rdi holds 1; for i in 1..2 { if h in hooks { returns verdict } } }
  )";
  CHECK(Outline(Resolved(head + "block main { mov rax, hooks[0].handler; ret }")) ==
        Texts{"mov", "ret"});
  CHECK_THROWS_AS(Resolved(head + "block main { call hooks[0].handler }"), InputError);
}

TEST_CASE("a statement knows every use that led to it") {
  const Spec spec = Resolved("block inner { ret }\nblock outer { inner }\nblock main { outer }");
  const std::vector<Span> uses = UsesOf(spec, spec.code.at(0));
  REQUIRE(uses.size() == 2);
  CHECK(uses[0].line == 2);
  CHECK(uses[1].line == 3);
}

TEST_CASE("a bundled file means the built-in, whatever its importer declares") {
  const Spec spec =
      Resolved(R"(
    import "library"
    block pause { int3 }; block rep(x) { int3 }; let al = 1; let byte(x) = 2
    block main { verb; pause })",
               {{"library.tramp", "block verb { pause; rep movsb; mov al, byte(mem[0]) }"}});
  CHECK(Outline(spec) == Texts{"pause", "movsb", "mov", "int3"});
  CHECK(spec.exprs[spec.code[2].a].is_register(kRax));
}

}  // namespace
}  // namespace trampc::testing
