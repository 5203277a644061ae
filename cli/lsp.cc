#include <unistd.h>

#include <csignal>

#include "cli/command.h"
#include "cli/lsp/server.h"

namespace trampc::cli {
namespace {

int Lsp(const Arguments&) {
  std::signal(SIGXFSZ, SIG_IGN);
  return lsp::Serve(STDIN_FILENO, STDOUT_FILENO) ? kSuccess : kFinding;
}

}  // namespace

Command LspCommand() {
  return {
      "lsp",
      "Serve an editor by the Language Server Protocol",
      "trampc lsp",
      {{"--stdio", "Use standard input and output, as it always does", "", Option::Arity::kFlag}},
      Lsp};
}

}  // namespace trampc::cli
