// The BINARY of a command line: --binary and --symbol, with --member and --size.
#pragma once

#include <vector>

#include "cli/command.h"
#include "compiler/audit/binary/stub.h"

namespace trampc::cli {

// `own` options, then those of a BINARY.
std::vector<Option> WithBinaryOptions(std::vector<Option> own);

bool GivesBinary(const Arguments& arguments);

// Throws UsageError and InputError.
audit::Stub ReadGivenStub(const Arguments& arguments);

}  // namespace trampc::cli
