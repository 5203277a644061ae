// Does the result get from the body to the caller?
#include <fmt/format.h>

#include "compiler/machine/memory.h"
#include "compiler/machine/questions/questions.h"

namespace trampc::machine {
namespace {

constexpr const char* kOnReturn = "on return";

// Returns whether to go on.
bool CheckBodyHasRun(Run& run) {
  const Contract& contract = run.contract;
  if (!contract.has_body || (run.state().duties.progress & Duties::kBeforeBody) == 0) return true;
  return run.Fail(Check::kResult, [&] {
    Explanation explanation{
        "on some path this returns to the caller, though the body has not run and no hook has "
        "replaced it"};
    if (!contract.patch_site && !contract.names_body) {
      explanation.notes.emplace_back(
          Span(),
          "a stub that the function itself calls says `caller { patch_site: true }`; one that "
          "stands in for no function says `has_body: false`");
    }
    return explanation;
  });
}

// How many bytes of that word of the result the body gives a meaning.
int BytesFromBody(const Contract::Body& body, uint32_t part) {
  if (body.result_in_memory) return 8;
  return part < body.results.size() ? body.results[part].bytes : 0;
}

// The body returned it in registers, and the caller wants it in memory.
void ExpectResultInMemory(Run& run, const Word& buffer) {
  for (const WordPlace& word : run.contract.other_body->results) {
    Word found;
    PeekThrough(run, run.sums.Add(buffer, Word::Constant(8 * word.part)),
                std::span(found).first(word.bytes));
    Expect(run, Check::kResult, found, Word::Named(Tag::kResult, word.part), word.bytes,
           [&] { return fmt::format("{}, word {} of the caller's buffer", kOnReturn, word.part); });
  }
}

void ExpectResultWord(Run& run, const WordPlace& word) {
  const Contract& contract = run.contract;
  const Word found = LaneOf(run.state(), word.reg, word.lane);
  Word wanted = Word::Named(Tag::kResult, word.part);
  int bytes = word.bytes;
  if (contract.result_in_memory) {
    const Word buffer = run.at_entry().General(contract.convention->arguments[0]);
    if (!contract.body().result_in_memory) ExpectResultInMemory(run, wanted = buffer);
    if (!contract.is_after_body && Matches(found, buffer)) return;
  } else if (contract.other_body) {
    bytes = std::min(bytes, BytesFromBody(*contract.other_body, word.part));
  }
  if (word.reg == kRax && Matches(found, Word::Named(Tag::kOverride), bytes)) return;
  Expect(run, Check::kResult, found, wanted, bytes,
         [&] { return fmt::format("{}, {}", kOnReturn, RegisterName(word.reg, word.width)); });
}

// Those of the result, or as many as `on exit` names.
size_t DueX87Values(const Run& run, std::span<const WordPlace> results) {
  size_t count = X87ValuesIn(results);
  for (const Claim& claim : run.claims.on_exit) {
    if (claim.place.is_register() && IsX87(claim.place.reg))
      count = std::max<size_t>(count, NumberOf(claim.place.reg) + 1);
  }
  return count;
}

}  // namespace

// All of a register that carries a result has been written, though only some of it has a name.
void ReceiveResult(Run& run, std::span<const WordPlace> words) {
  State& state = run.state();
  state.ForgetAll(Tag::kResult, run.sums);
  if (words.empty() && !run.contract.body().convention->keeps(kRax))
    state.SetGeneral(kRax, Word::Named(Tag::kResult));
  state.SetX87Depth(X87ValuesIn(words));
  for (const WordPlace& word : words) {
    if (word.reg == kNoRegister) continue;
    const Word result = Word::Named(Tag::kResult, word.part);
    if (IsGeneral(word.reg)) {
      state.SetGeneral(word.reg, result);
      continue;
    }
    Wide bytes = state.Get(word.reg);
    if (word.lane == 0) bytes.fill(Byte::Opaque());
    std::ranges::copy(result, bytes.begin() + 8 * word.lane);
    if (IsX87(word.reg)) {
      state.SetX87(word.reg, bytes);
    } else {
      state.vectors.Edit(word.reg) = bytes;
    }
  }
  state.duties.progress = Duties::kAfterBody;
  state.duties.has_untested_verdict = false;
}

void CheckResultBuffer(Run& run, const Word& buffer) {
  const std::optional<int64_t> offset = buffer.stack_offset();
  const std::string how =
      !offset || *offset < run.state().shape.rsp
          ? "is " + Describe(run, buffer) + ", and not one in the frame"
          : Misalignment(run, *offset, run.contract.other_body->result_alignment);
  if (how.empty() || buffer.has(Tag::kReported)) return;
  run.Fail(Check::kArguments,
           [&] { return Explanation{"when the body starts, the address for its result " + how}; });
}

void FillResultBuffer(Run& run, const Word& buffer) {
  const Contract::Body& body = *run.contract.other_body;
  if (!body.result_in_memory || run.contract.result_in_memory) return;
  run.state().SetGeneral(body.results[0].reg, buffer);
  std::vector<Byte> bytes(body.result_size);
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = Byte(Tag::kResult, i / 8, i % 8);
  if (const std::optional<int64_t> offset = buffer.stack_offset())
    StoreForCallee(run, *offset, bytes, "the buffer for its result");
}

void CheckResult(Run& run) {
  const Contract& contract = run.contract;
  const State& state = run.state();
  run.observer.Deliver(state, state.generals[kRax], *run.now.part);
  if (!CheckBodyHasRun(run)) return;
  std::span<const WordPlace> words = contract.results;
  // A hook that stands in for the body returns one word.
  if (!contract.has_body) words = words.first(std::min<size_t>(words.size(), 1));
  for (const WordPlace& word : words) {
    if (word.bytes != 0) ExpectResultWord(run, word);
  }
  if (const size_t due = DueX87Values(run, words); state.shape.x87_depth != due) {
    run.Fail(Check::kResult, [&] {
      return Explanation{fmt::format("on return, the x87 stack holds {} values, not {}",
                                     state.shape.x87_depth, due)};
    });
  }
  ExpectShared(run, Check::kResult, kOnReturn);
  ExpectModes(run, Check::kCalleeSaved, kOnReturn);
}

}  // namespace trampc::machine
