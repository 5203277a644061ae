// Captured code is damaged at random, and then both audited and run.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "backend_x86/disassemble.h"
#include "compiler/audit/judge/auditor.h"
#include "compiler/cases/case_json.h"
#include "compiler/source/text.h"
#include "specs/choose.h"
#include "tests/audit/replay.h"
#include "tests/support/shell.h"
#include "tests/support/short_run.h"

namespace trampc::testing {
namespace {

using Bytes = std::vector<uint8_t>;

enum Damage : uint8_t { kNumber, kRegister, kDropped, kSwapped };
constexpr std::array kDamageNames = {"a displacement or immediate", "a register",
                                     "a dropped instruction", "two swapped instructions"};

void AddTo(Bytes& code, const Disassembled& at, const NumberField& field, int64_t change) {
  const uint64_t value = static_cast<uint64_t>(field.value) + change;
  std::memcpy(&code[at.offset + field.offset], &value, field.size);
}

// The code may come back as it was.
Bytes Damaged(Bytes code, Damage damage, std::mt19937_64& random) {
  const std::vector<Disassembled> all = Disassemble(code, 0);
  const size_t index = random() % (all.size() - 1);
  const Disassembled& at = all[index];
  const auto start = code.begin() + static_cast<ptrdiff_t>(at.offset);
  const NumberField& field = at.displacement.size != 0 ? at.displacement : at.immediate;
  if (damage == kNumber) {
    constexpr std::array kChanges = {8, -8, 8, -8, 16, -16, 1, 4, 5};
    AddTo(code, at, field, kChanges[random() % kChanges.size()]);
  } else if (damage == kRegister) {
    // The last byte before any number names registers, and a REX prefix extends them.
    const bool is_of_prefix = (*start & 0xf0) == 0x40 && random() % 4 == 0;
    const size_t last = (field.size != 0 ? field.offset : at.length) - 1;
    const bool is_opcode = last == ((*start & 0xf0) == 0x40 ? 1 : 0);
    if (!at.immediate.is_relative)
      code[at.offset + (is_of_prefix ? 0 : last)] ^=
          1 << random() % (is_of_prefix || is_opcode ? 3 : 6);
  } else if (damage == kDropped) {
    std::fill_n(start, at.length, 0x90);
  } else {
    const Disassembled& next = all[index + 1];
    for (const auto& [one, moved] : {std::pair(&at, next.length), std::pair(&next, -at.length)}) {
      for (const NumberField* it : {&one->displacement, &one->immediate}) {
        if (it->is_relative) AddTo(code, *one, *it, -static_cast<int64_t>(moved));
      }
    }
    std::rotate(start, start + static_cast<ptrdiff_t>(at.length),
                start + static_cast<ptrdiff_t>(at.length + next.length));
  }
  return code;
}

struct Tally {
  std::array<int, 3> misbehaves = {};  // By verdict.
  std::array<int, 3> behaves = {};
};

// Returns how many of the captures could be run.
int DamageEach(const std::filesystem::path& file, std::mt19937_64& random,
               std::array<Tally, 4>& tallies) {
  const int rounds = NumberFromEnvironment("TRAMPC_DAMAGES", 4);
  const Spec spec = ChooseBundledSpec("linux-" + file.stem().string()).value().spec;
  audit::Auditor auditor(spec, {});
  const std::string text = ReadText(file);
  int count = 0;
  for (const std::string_view line : Split(Trim(text), '\n')) {
    const nlohmann::json capture = nlohmann::json::parse(line);
    if (!CanReplay(capture)) continue;
    ++count;
    const Case input = BindCase(spec, Json::parse(line), {});
    const std::string raw = ParseHexBytes(capture["bytes"].get<std::string>()).value();
    const Bytes code(raw.begin(), raw.end());
    const std::optional<uint64_t> right = Replay(capture, code);
    INFO(capture["id"].get<std::string>());
    REQUIRE(right.has_value());
    for (size_t i = 0; i < rounds * tallies.size(); ++i) {
      const auto damage = static_cast<Damage>(i % tallies.size());
      Bytes damaged = code;
      while (damaged == code) damaged = Damaged(code, damage, random);
      const bool behaves = Replay(capture, damaged) == right;
      const audit::Audit audit = auditor.AuditBytes(input, {damaged});
      const audit::Verdict verdict = audit.verdict();
      CHECK_MESSAGE((behaves || verdict != audit::Verdict::kKept), Hex(damaged));
      ++(behaves ? tallies[damage].behaves
                 : tallies[damage].misbehaves)[static_cast<size_t>(verdict)];
      if (behaves && verdict != audit::Verdict::kKept &&
          NumberFromEnvironment("TRAMPC_SHOW_ALARMS", 0) != 0)
        fmt::print("{}: {}: {}\n", capture["id"].dump(), kDamageNames[damage],
                   audit.findings[0].message);
    }
  }
  return count;
}

TEST_CASE("damaged code that misbehaves is never called kept") {
  std::mt19937_64 random(NumberFromEnvironment("TRAMPC_SEED", 1));
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator("tests/golden")) {
    if (entry.path().extension() == ".jsonl") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  std::array<Tally, 4> tallies;
  int captures = 0;
  for (const std::filesystem::path& file : files) captures += DamageEach(file, random, tallies);

  std::string table = fmt::format("{} captures; kept, unknown and broken:", captures);
  int harmless = 0;
  int alarms = 0;
  for (size_t i = 0; i < tallies.size(); ++i) {
    const auto [bad, good] = tallies[i];
    table += fmt::format("\n  {}: misbehaves {} {} {}; behaves {} {} {}", kDamageNames[i], bad[0],
                         bad[1], bad[2], good[0], good[1], good[2]);
    CHECK(bad[2] > 0);
    harmless += good[0] + good[1] + good[2];
    alarms += good[1] + good[2];
  }
  MESSAGE(table);
  // An audit that called all damage broken would pass the rest.
  CHECK(alarms * 4 < harmless);
}

}  // namespace
}  // namespace trampc::testing
