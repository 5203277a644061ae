#include "cli/binary_source.h"

#include <algorithm>

#include "compiler/source/diagnostic.h"
#include "compiler/source/text.h"

namespace trampc::cli {

std::vector<Option> WithBinaryOptions(std::vector<Option> own) {
  own.insert(own.end(),
             {{"--binary", "An executable, shared library, object or archive", "FILE"},
              {"--symbol", "The code in it: NAME, NAME@VERSION, NAME+OFFSET or 0xADDRESS", "NAME"},
              {"--member", "The object of an archive to look in", "NAME"},
              {"--size", "How many bytes to take, in place of the symbol's own size", "BYTES"}});
  return own;
}

bool GivesBinary(const Arguments& arguments) {
  return std::ranges::any_of(WithBinaryOptions({}),
                             [&](const Option& option) { return arguments.Has(option.name); });
}

audit::Stub ReadGivenStub(const Arguments& arguments) {
  audit::StubRequest request{arguments.One("--binary"), arguments.One("--symbol"),
                             arguments.One("--member")};
  if (request.path.empty() || request.symbol.empty())
    throw UsageError("give both --binary FILE and --symbol NAME");
  if (arguments.Has("--size")) {
    request.size = ParseUnsigned(arguments.One("--size"));
    if (request.size.value_or(0) == 0) throw UsageError("--size needs a number of bytes, from 1");
  }
  return audit::ReadStub(request);
}

}  // namespace trampc::cli
