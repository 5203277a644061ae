// A caller and callees for a trampoline that is run for real. Whoever links them defines Arrive.
#pragma once

#include <array>
#include <cstdint>

// What a stand-in was called with.
struct Arrival {
  std::array<uint64_t, 6> arguments;
  uint64_t rax;
  uint64_t* rsp;  // At the return address.
};

extern "C" {
// Calls `function` with known values in every register and 8 stack words, over a soiled stack.
// Fills `after` with rax, then the callee-saved registers, then how far rsp moved.
void DriveTrial(const void* function, const uint64_t* words, uint64_t* after);
// Each calls Arrive with its number, and then spoils every register that it may.
void StandIn0();
void StandIn1();
void StandIn2();
void StandIn3();
void StandIn4();
void StandIn5();
uint64_t Arrive(const Arrival* arrival, int number);
}
