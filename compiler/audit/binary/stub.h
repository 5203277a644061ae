// The code that `--binary FILE --symbol NAME` means.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/audit/binary/address_book.h"
#include "compiler/audit/binary/machine_code.h"

namespace trampc::audit {

struct StubRequest {
  std::string path;
  std::string symbol;  // NAME, NAME@VERSION, NAME+OFFSET or an address.
  std::string member;  // Of an archive; empty for any.
  std::optional<uint64_t> size;
};

struct Stub {
  std::string file;  // With the member of an archive.
  std::string name;  // As it was asked for.
  MachineCode code;
  bool is_linked = false;            // Else `code.origin` is made up, as are the book's addresses.
  bool has_fixed_addresses = false;  // So a number in the code may be one.
  std::vector<Section> sections;
  AddressBook book;
  std::optional<ElfImage> image;
};

// Throws UsageError if the file is not a sound one for x86-64, and InputError if the request names
// no one piece of code in it.
Stub ReadStub(const StubRequest& request);

}  // namespace trampc::audit
