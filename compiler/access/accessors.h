// A function for every access that a view accepts, as an Instance for the x86-64 encoder.
#pragma once

#include <string>
#include <vector>

#include "compiler/access/route.h"

namespace trampc {

// It takes the context in rdi. A read returns its value; a write takes it in rsi.
struct Accessor {
  std::string name;
  AcceptedAccess accepted;
};

// Throws InputError if two would have the same name.
std::vector<Accessor> ListAccessors(const FlatView& view);

// Reuse one for all the accessors of a spec.
class AccessorInstantiator {
 public:
  explicit AccessorInstantiator(Spec spec);
  AccessorInstantiator(const AccessorInstantiator&) = delete;
  AccessorInstantiator& operator=(const AccessorInstantiator&) = delete;

  // Valid until the next call. An offset that the route lacks stays a symbol.
  const Instance& Instantiate(const AcceptedAccess& accepted, const Route& route);

 private:
  void Add(std::string_view mnemonic, Value a = {}, Value b = {});
  Value Memory(const Displacement& displacement, int64_t size);
  void Read(const AcceptedAccess& accepted, const Displacement& place);
  void Write(int64_t size, const Displacement& place);

  Spec spec_;  // Its one statement is the accessor's row, for listings and faults to point at.
  Case symbols_;
  Instance instance_;
};

}  // namespace trampc
