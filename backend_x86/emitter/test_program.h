// A C program that runs an emitter on cases, and prints what `emit --format hex` would.
#pragma once

#include <memory>
#include <string>

#include "compiler/instantiate/case.h"

namespace trampc {

// The program is Head(), then Add() for each case, then Tail().
class EmitterTestWriter {
 public:
  EmitterTestWriter(const Spec& spec, std::string prefix);
  ~EmitterTestWriter();

  std::string Head() const;
  // `origin` counts only if the spec has none. An address that the case leaves open becomes a
  // number that is unlike any other.
  std::string Add(const Case& input, uint64_t origin) const;
  std::string Tail() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trampc
