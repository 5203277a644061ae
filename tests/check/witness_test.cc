// Runs the witnesses that `check` prints, as a user who pastes them does.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "compiler/machine/checks.h"
#include "compiler/source/text.h"
#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

using nlohmann::json;
using Commands = std::set<std::string>;

bool Shows(const Scratch& scratch, const std::string& command, const json& finding) {
  const Outcome outcome = scratch.Run(command + " --format json");
  if (outcome.status != 1) return false;
  const json report = json::parse(outcome.out);
  return std::ranges::any_of(report.at("findings"), [&](const json& shown) {
    return shown.at("waived") == false && shown.at("check") == finding.at("check") &&
           shown.at("file") == finding.at("file") && shown.at("line") == finding.at("line");
  });
}

// The witnesses of `trampc check ARGUMENTS`, each of which must show its finding.
Commands RunWitnesses(const Scratch& scratch, const std::string& arguments) {
  const Outcome outcome = scratch.Run("trampc check --format json " + arguments);
  INFO(arguments, "\n", outcome.err);
  const json report = json::parse(outcome.out);
  REQUIRE_FALSE(report.at("findings").empty());
  Commands commands;
  for (const json& finding : report.at("findings")) {
    const std::string command = finding.at("command");
    CHECK_MESSAGE(Shows(scratch, command, finding), command, " does not show ", finding.dump());
    commands.insert(command);
  }
  return commands;
}

// The one witness of a spec, without the start that all share.
std::string WitnessOf(const std::string& spec, const std::string& options = "") {
  const Scratch scratch;
  scratch.Write("a.tramp", spec);
  const Commands commands = RunWitnesses(scratch, "a.tramp " + options);
  REQUIRE(commands.size() == 1);
  std::string command = *commands.begin();
  const std::string_view start = "trampc check a.tramp";
  REQUIRE(Contains(command, start));
  return std::string(Trim(command.erase(command.find(start), start.size())));
}

std::string SpoilingIf(const std::string& condition) {
  return fmt::format("caller {{ has_body: false }}\nblock main {{ if {} {{ mov r12, 1 }}; ret }}\n",
                     condition);
}

std::string SpoilingEachProgram(const std::string& condition) {
  return fmt::format(
      "extends \"linux-7.3.6\"\n"
      "replace block run(p, keep_result) {{ super; if {} {{ mov r12, 1 }} }}\n",
      condition);
}

// The one witness that is not of a quirk which the spec waives.
std::string UnwaivedWitnessOf(const std::string& spec, const std::string& options) {
  const Scratch scratch;
  scratch.Write("a.tramp", spec);
  Commands commands = RunWitnesses(scratch, "a.tramp " + options);
  std::erase_if(commands, [](const std::string& one) { return Contains(one, "--no-waivers"); });
  REQUIRE(commands.size() == 1);
  return *commands.begin();
}

TEST_CASE("the witness of each kind of finding shows it") {
  const Scratch scratch;
  for (const std::string_view check : kCheckNames) {
    scratch.Output(fmt::format("trampc explain {} --show failing -o a.tramp", check));
    const bool needs_types = check == "drift";
    if (needs_types) scratch.Output("trampc explain drift --show types -o t.c; cc -g -c t.c");
    for (const std::string& command :
         RunWitnesses(scratch, needs_types ? "a.tramp --types t.o" : "a.tramp")) {
      CHECK(command.starts_with("trampc check a.tramp"));
      CHECK(Contains(command, "--types") == needs_types);
    }
  }
}

TEST_CASE("the witness of a waived finding turns the waivers off" * doctest::skip(IsShortRun())) {
  const Commands commands = RunWitnesses(Scratch(), "linux-7.0");
  const std::string start = "trampc check linux-7.0 --no-waivers --signature ";
  CHECK(commands.contains(start + "'__int128 f(void)' --hooks fexit"));
  CHECK(commands.contains(start + "'void f(long, long, long, long, long, long, long)' "
                                  "--hooks fexit --set flags.tail_call_ctx=true"));
}

TEST_CASE("a kernel's capture shrinks to what its finding needs") {
  for (const char* release : {"6.1.176", "7.0.13", "7.3.8"}) {
    for (const std::string& command :
         RunWitnesses(Scratch(),
                      fmt::format("linux-{0} --cases \"$ROOT/tests/golden/{0}.jsonl\"", release))) {
      CAPTURE(command);
      CHECK(command.size() < 200);
      for (const char* needless : {"programs", "addresses", "0x", "function.args"})
        CHECK_FALSE(Contains(command, needless));
    }
  }
}

TEST_CASE("hooks are given once, and never overridden") {
  const std::string start = "trampc check a.tramp --signature 'void f(void)' --hooks ";
  const std::string interpreted = SpoilingEachProgram("not p.jited");
  CHECK(UnwaivedWitnessOf(interpreted,
                          "--signature 'int f(int)' --hooks fentry+ip --set "
                          R"('programs.fexit=[{"kind":"fexit","jited":false}]')") ==
        start + "fexit --set 'hooks[0].jited=false'");
  CHECK(UnwaivedWitnessOf(SpoilingEachProgram("index(p) == 29"),
                          "--signature 'int f(int)' --hooks 'fexit,fentry+ip*33' --set ibt=0") ==
        start + "'fentry*30'");
  CHECK(UnwaivedWitnessOf(SpoilingEachProgram("flags.ip_arg"),
                          "--signature 'int f(int)' --hooks fentry --set ip_arg=1") ==
        start + "fentry+ip");
  if (IsShortRun()) return;
  const std::string found = UnwaivedWitnessOf(interpreted, "");
  CHECK(found.starts_with(start));
  CHECK(found.ends_with(" --set 'hooks[0].jited=false'"));
  CHECK_FALSE(Contains(found, "programs"));
}

TEST_CASE("only what differs from the defaults is given") {
  const std::string inputs = "input a: 0..9 = 1\ninput b: 0..9 = a\ninput c: bool = true\n";
  CHECK(WitnessOf(inputs + SpoilingIf("a == 4 and b == 4 and c")) == "--set a=4");
  CHECK(WitnessOf(inputs + SpoilingIf("b == 4"), "--set a=2 --set b=4 --set c=0") == "--set b=4");
  CHECK(WitnessOf(inputs + SpoilingIf("c")).empty());
  CHECK(WitnessOf("input sizes: list(1..3, 4)\n" + SpoilingIf("count(sizes where it == 3) == 2")) ==
        "--set sizes=3,3");
  CHECK(WitnessOf("input word: u64\n" + SpoilingIf("true")) == "--set word=1");
}

TEST_CASE("a signature is a prototype, unless C has no such type") {
  const auto witness = [](const std::string& condition, const std::string& options) {
    return WitnessOf(
        "import \"sysv\"\n" + SpoilingIf(fmt::format("any({} for a in function.args)", condition)),
        options);
  };
  CHECK(witness("a.size == 2 and not a.signed", "--signature 'void g(char *p, u16 port)'") ==
        "--signature 'void f(unsigned short)'");
  CHECK(witness("a.union", "--signature 'void g(int, union { long l; char *p; } u)'") ==
        "--signature 'void f(union { char c[8]; })'");
  CHECK(witness("a.size == 12 and sse in a.classes",
                "--signature 'void g(struct { float x, y, z; } v)'") ==
        "--signature 'void f(struct { float a; float b; int c; })'");
  CHECK(witness("a.size == 3 and not a.struct",
                R"(--set 'args=[{"size":8},{"size":3,"name":"odd"}]' --set 'ret={"size":0}')") ==
        R"(--set 'function.args=[{"size":3}]' --set 'function.ret={"size":0}')");
}

TEST_CASE("a user's text stays text") {
  const auto witness = [](const std::string& text) {
    return WitnessOf("input name: text = \"\"\n" + SpoilingIf("name == \"" + text + "\""));
  };
  CHECK(witness("it's $(false) `x` *") == R"(--set 'name=it'\''s $(false) `x` *')");
  // --set would trim the first, and take the second for no text.
  CHECK(witness(" a ") == R"(printf %s '{"name":" a "}' |  --cases -)");
  CHECK(witness("null") == R"(printf %s '{"name":"null"}' |  --cases -)");

  const Scratch scratch;
  scratch.Write("-my $spec's.tramp", SpoilingIf("true"));
  CHECK(RunWitnesses(scratch, ShellQuote("./-my $spec's.tramp")) ==
        Commands{R"(trampc check './-my $spec'\''s.tramp')"});
}

}  // namespace
}  // namespace trampc::testing
