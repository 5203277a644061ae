// Stubs of the tests' own, made and read back by GNU binutils.
#pragma once

#include <doctest/doctest.h>

#include <regex>
#include <string>

#include "tests/support/shell.h"

namespace trampc::testing {

// Makes NAME.o, in which `body` is the function `stub`, and `rest` follows it.
inline void Assemble(const Scratch& scratch, const std::string& name, const std::string& body,
                     const std::string& rest = "") {
  scratch.Write(name + ".s", ".intel_syntax noprefix\n.globl stub\n.type stub, @function\nstub:\n" +
                                 body + "\n.size stub, . - stub\n" + rest + "\n");
  scratch.Output("as " + name + ".s -o " + name + ".o");
}

inline std::string HexOfText(const Scratch& scratch, const std::string& file) {
  return scratch.Output("objcopy -O binary -j .text " + file +
                        " text; od -An -v -tx1 text | tr -d ' \\n'");
}

// Those of the emitted code; a relocation's are zero.
inline std::string EmittedHex(const Scratch& scratch) {
  return scratch.Output(
      "trampc emit lifted.tramp --format json >json; cut -d '\"' -f 4 json | tr -d '\\n'");
}

// Writes lifted.tramp, and returns it with single spaces. It must be as `fmt` leaves it, and
// verify.
inline std::string Lift(const Scratch& scratch, const std::string& file,
                        const std::string& symbol = "stub") {
  const std::string binary = " --binary " + file + " --symbol " + symbol;
  scratch.Output("trampc lift -o lifted.tramp" + binary);
  const std::string text = scratch.Read("lifted.tramp");
  const Outcome outcome =
      scratch.Run("trampc fmt --check lifted.tramp && trampc verify lifted.tramp" + binary);
  CHECK_MESSAGE(outcome.out == "1 of 1 cases match lifted\n", text, outcome.err);
  return std::regex_replace(text, std::regex(" +"), " ");
}

inline void CheckHasAll(const std::string& text, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts)
    CHECK_MESSAGE(Contains(text, part), std::string(part), " in\n", text);
}

}  // namespace trampc::testing
