#include "cli/command.h"

namespace trampc::cli {

// Each is defined in the file of its name.
Command AccessCommand();
Command CheckCommand();
Command DiffCommand();
Command EmitCommand();
Command LayoutCommand();
Command SpecsCommand();
Command VerifyCommand();

}  // namespace trampc::cli

int main(int argc, char** argv) {
  using namespace trampc::cli;
  const std::vector<Command> commands = {
      CheckCommand(),   //
      EmitCommand(),    //
      LayoutCommand(),  //
      VerifyCommand(),  //
      AccessCommand(),  //
      DiffCommand(),    //
      SpecsCommand(),   //
  };
  return RunCommandLine(commands, argc, argv);
}
