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

// pointers.cc: is it known where this points, if not into the stack?
void CheckPointer(Run& run, const Place& place, const Word& pointer, Access access);

// alignment.cc. A register is always aligned.
void CheckAlignment(Run& run, const Place& place, int64_t alignment);
void CheckCallAlignment(Run& run, int64_t rsp, int64_t alignment);

// calls.cc: does a routine get what the ABI promises it? What does it leave behind?
// `pushed` is 8 if its return address is on the stack already.
void CallRoutine(Run& run, const Routine& routine, int64_t pushed);

// claims.cc: does a routine find what its claims and views say?
void CheckClaim(Run& run, const Claim& claim);

// callees.cc: is each routine called when another's claims say, and at no other time?
void CheckCalleeIsDue(Run& run, CalleeId callee);
void ApplyClaim(Run& run, const Claim& claim);
void CheckNothingIsOwed(Run& run);

// arguments.cc: does the body get what the caller gave? Its stack arguments begin at that offset.
Word CallerWord(const WordPlace& place);
void CheckArguments(Run& run, int64_t stack_arguments);

// exits.cc: is all as it must be when control leaves for good? Each ends the path.
// `address` is about to be taken, and rsp to rise by `dropped`.
void LeaveByReturn(Run& run, const Word& address, int64_t dropped);
void LeaveForBody(Run& run, Address body);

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
// The direction flag, the system flags and the two control words.
void ExpectModes(Run& run, Check check, const char* when);

// describe.cc: values and places in the words of a finding.
std::string Describe(const Run& run, const Word& word, int bytes = 8);
std::string DescribePlace(const Run& run, const Place& place);
// The slot in which the byte at rbp + offset lies.
SlotId SlotAt(const Contract& contract, int64_t offset);
void NoteSlot(const Run& run, SlotId slot, std::string remark, Explanation& explanation);
void NoteSpoiler(const Run& run, LineId spoiler, Explanation& explanation);

}  // namespace trampc::machine
