#include "cli/command.h"
#include "cli/staleness.h"

namespace trampc::cli {

// Each is defined in the file of its name.
Command AccessCommand();
Command CaptureCommand();
Command CheckCommand();
Command DiffCommand();
Command EmitCommand();
Command ExplainCommand();
Command FmtCommand();
Command LayoutCommand();
Command RunCommand();
Command LspCommand();
Command SpecsCommand();
Command VerifyCommand();

}  // namespace trampc::cli

int main(int argc, char** argv) {
  using namespace trampc::cli;
  ReturnToLauncherIfStale(argv);
  const std::vector<Command> commands = {
      CheckCommand(),   EmitCommand(),   LayoutCommand(), VerifyCommand(),
      DiffCommand(),    AccessCommand(), RunCommand(),    CaptureCommand(),
      ExplainCommand(), FmtCommand(),    LspCommand(),    SpecsCommand(),
  };
  return RunCommandLine(commands, argc, argv);
}
