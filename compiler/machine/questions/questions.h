// The questions that the machine asks, by the file that answers them. Private to this room.
#pragma once

#include <span>
#include <string>

#include "compiler/machine/run.h"

namespace trampc::machine {

// data_flow.cc: has what is read been written, and has nothing spoiled it since?
void ReportMissing(Run& run, const Place& place, std::span<Byte> bytes);
// Afterwards `bytes` are what the run goes on with.
inline void CheckWritten(Run& run, const Place& place, std::span<Byte> bytes) {
  bool is_plain = true;
  for (const Byte byte : bytes) is_plain &= byte.is_plain();
  if (!is_plain) ReportMissing(run, place, bytes);
}
void CheckFlagsAreLive(Run& run, isa::FlagSet read);

// stack_access.cc: may the code touch these bytes of the stack? Each returns whether to go ahead.
enum class Access : uint8_t { kLoad, kStore };
bool CheckSlotHasBase(Run& run, const Place& place);
bool CheckSlotBounds(Run& run, const Place& place, Access access);
bool CheckStackLoad(Run& run, const Place& place, int64_t offset);
bool CheckStackStore(Run& run, const Place& place, int64_t offset, std::span<const Byte> bytes);
// Is that byte of the caller's a home word, or one that `on entry` says the code may write?
bool MayWrite(Run& run, int64_t offset);
// A callee overwrites these bytes, which are `what`.
void StoreForCallee(Run& run, int64_t offset, std::span<const Byte> bytes, std::string_view what);

// pointers.cc: is it known where this points, if not into the stack?
void CheckPointer(Run& run, const Place& place, const Word& pointer, Access access);

// alignment.cc. A register is always aligned.
void CheckAlignment(Run& run, const Place& place, int64_t alignment);
void CheckCallAlignment(Run& run, int64_t rsp, int64_t alignment);
// Empty if the stack's byte at `offset` is aligned. Otherwise, how the sentence goes on.
std::string Misalignment(const Run& run, int64_t offset, int64_t alignment);

// calls.cc: does a routine get what the ABI promises it? What does it leave behind?
// `pushed` is 8 if its return address is on the stack already.
void CallRoutine(Run& run, const Routine& routine, int64_t pushed);

// results.cc: does the result get from the body to the caller?
// The body has returned it in these places.
void ReceiveResult(Run& run, std::span<const WordPlace> words);
// Before and after the body runs, if its convention is not the caller's. `buffer` is the address
// for a result in memory.
void CheckResultBuffer(Run& run, const Word& buffer);
void FillResultBuffer(Run& run, const Word& buffer);
void CheckResult(Run& run);

// named_values.cc: what a claim names. Of `entry(PLACE)`, WordOf gives the first 8 bytes.
Word WordOf(Run& run, const Named& value);
void ReadAtEntry(Run& run, const Named& value, std::span<Byte> bytes);

// claims.cc: does a routine find what its claims and views say?
void CheckClaim(Run& run, const Claim& claim);
// The claim; or, for one about a dynamic slot, claims about its bytes.
std::vector<Claim> SpreadOverSlot(const Run& run, const Claim& claim);
// Checks the program's own claims, but for those of rip and rsp. `when` begins the message.
void CheckOwnClaims(Run& run, std::span<const Claim> claims, Check check, const char* when);

// edits.cc: a routine may have changed saved values, and the change must take effect.
void ApplyEdit(Run& run, const Routine& routine, const Claim& edit);

// callees.cc: is each routine called when another's claims say, and at no other time?
void CheckCalleeIsDue(Run& run, CalleeId callee);
void ApplyClaim(Run& run, const Routine& routine, const Claim& claim);
void CheckNothingIsOwed(Run& run);

// arguments.cc: does the body get what the caller gave? Its stack arguments begin at that offset.
void CheckArguments(Run& run, int64_t stack_arguments);
// What that register or stack word holds. For an argument by reference, it is an address.
Word WordAtPlace(const State& state, const WordPlace& place, int64_t stack_arguments);
// Word `index` of the arguments, as the caller gave it.
Word ArgumentWord(const Run& run, size_t index);

// exits.cc: is all as it must be when control leaves for good? Each ends the path.
// `address` is about to be taken, and rsp to rise by `dropped`.
void LeaveByReturn(Run& run, const Word& address, int64_t dropped);
void LeaveForBody(Run& run, Address body);
void LeaveByEnd(Run& run);
// Does `on exit` say where control goes? Is it there?
bool NamesDestination(const Run& run);
bool IsDestination(Run& run, const Word& address);

// expectations.cc: the findings that several questions share. `when` begins the message.
void ReportMismatch(Run& run, Check check, const Word& found, const Word& wanted, int bytes,
                    const std::string& place);
void Expect(Run& run, Check check, const Word& found, const Word& wanted, int bytes,
            const auto& name_place) {
  if (!Matches(found, wanted, bytes))
    ReportMismatch(run, check, found, wanted, bytes, run.faults.explains ? name_place() : "");
}
// Word `lane` of a register, of any kind.
Word LaneOf(const State& state, Register id, uint32_t lane);
void ExpectUnchanged(Run& run, Check check, SizedRegister reg, const char* when);
void ExpectShared(Run& run, Check check, const char* when);
// Are those saved flags, of which three bytes count, the flags at entry?
bool AreFlagsOfEntry(const Run& run, const Word& saved);
// The direction flag, the system flags and the two control words.
void ExpectModes(Run& run, Check check, const char* when);

// describe.cc: values and places in the words of a finding.
std::string Describe(const Run& run, const Word& word, int bytes = 8);
std::string DescribePlace(const Run& run, const Place& place);
void NoteSlot(const Run& run, SlotId slot, std::string remark, Explanation& explanation);
void NoteSpoiler(const Run& run, LineId spoiler, Explanation& explanation);

}  // namespace trampc::machine
