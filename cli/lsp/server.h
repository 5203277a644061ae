#pragma once

namespace trampc::lsp {

// Speaks the Language Server Protocol until `exit` or the end of the input. True if the client
// asked for a shutdown first. Throws UsageError.
bool Serve(int input, int output);

}  // namespace trampc::lsp
