// A spec's offset inputs, looked up by name in BTF or DWARF.
#pragma once

#include <string>
#include <vector>

#include "compiler/abi/type_file.h"
#include "compiler/spec/spec.h"

namespace trampc {

// Each as `INPUT=OFFSET`. Throws InputError for a struct or a member that `types` lacks, and for
// a member whose size is not the declared one.
std::vector<std::string> LookUpOffsets(const Spec& spec, const TypeFile& types);

// Whether `found` has the size that `member` is declared with, as far as the spec knows it.
bool HasDeclaredSize(const Spec& spec, const StructMember& member, const RecordMember& found);
std::string DescribeSize(const RecordMember& found);

}  // namespace trampc
