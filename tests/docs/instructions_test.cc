// What is written down about the instructions agrees with their table.
#include <doctest/doctest.h>

#include <cstdlib>
#include <fstream>
#include <regex>

#include "compiler/isa/registers.h"
#include "compiler/report/instruction_tables.h"
#include "tests/support/shell.h"

namespace trampc::testing {
namespace {

TEST_CASE("the page of instructions is up to date") {
  constexpr const char* kPage = "docs/reference/instructions.md";
  constexpr std::string_view kMarker = "<!-- tests/docs/update writes the rest. -->\n\n";
  const std::string page = ReadText(kPage);
  REQUIRE(Contains(page, kMarker));
  const std::string wanted =
      page.substr(0, page.find(kMarker) + kMarker.size()) + FormatInstructionTables();
  if (std::getenv("TRAMPC_UPDATE") != nullptr) {
    std::ofstream(kPage) << wanted;
  } else if (page != wanted) {
    FAIL(std::string(kPage), " is stale; run tests/docs/update");
  }
}

TEST_CASE("the editors' syntax files know every register") {
  const std::vector<std::pair<std::string, std::string>> patterns_by_file = {
      {"tools/editors/vim/syntax/tramp.vim", R"(trampRegister [^(]*(\(.*\))>/)"},
      {"tools/editors/vscode/tramp.tmLanguage.json",
       R"(register\.tramp",\s*"match": "[^)]*\)(\(.*\)))"}};
  for (const auto& [file, pattern] : patterns_by_file) {
    const std::string text = ReadText(file);
    std::smatch found;
    REQUIRE(std::regex_search(text, found, std::regex(pattern)));
    const std::regex registers(found.str(1));
    for (const SizedRegister reg : NamedRegisters())
      CHECK_MESSAGE(std::regex_match(RegisterName(reg), registers), RegisterName(reg));
  }
}

}  // namespace
}  // namespace trampc::testing
