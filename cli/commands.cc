#include "cli/commands.h"

namespace trampc::cli {

// Each is defined in the file of its name.
Command AccessCommand();
Command AuditCommand();
Command CaptureCommand();
Command CheckCommand();
Command CompleteCommand();
Command DiffCommand();
Command EmitCommand();
Command ExplainCommand();
Command FmtCommand();
Command FunctionsCommand();
Command LayoutCommand();
Command LiftCommand();
Command LspCommand();
Command ManualCommand();
Command RunCommand();
Command SpecsCommand();
Command SweepCommand();
Command TraceCommand();
Command VerifyCommand();

std::vector<Command> Commands() {
  return {CheckCommand(),     EmitCommand(),  LayoutCommand(),  VerifyCommand(),  AuditCommand(),
          LiftCommand(),      DiffCommand(),  AccessCommand(),  RunCommand(),     TraceCommand(),
          FunctionsCommand(), SweepCommand(), CaptureCommand(), ExplainCommand(), FmtCommand(),
          LspCommand(),       SpecsCommand(), ManualCommand(),  CompleteCommand()};
}

}  // namespace trampc::cli
