#include "cli/command.h"

namespace trampc::cli {

// Each is defined in the file of its name.
Command AccessCommand();
Command CheckCommand();
Command EmitCommand();
Command ExplainCommand();
Command FmtCommand();
Command LayoutCommand();
Command LspCommand();
Command SpecsCommand();
Command VerifyCommand();

}  // namespace trampc::cli

int main(int argc, char** argv) {
  using namespace trampc::cli;
  const std::vector<Command> commands = {
      CheckCommand(),    //
      EmitCommand(),     //
      LayoutCommand(),   //
      VerifyCommand(),   //
      AccessCommand(),   //
      SpecsCommand(),    //
      ExplainCommand(),  //
      FmtCommand(),      //
      LspCommand(),      //
  };
  return RunCommandLine(commands, argc, argv);
}
