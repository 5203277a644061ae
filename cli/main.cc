#include "cli/commands.h"
#include "cli/staleness.h"

int main(int argc, char** argv) {
  using namespace trampc::cli;
  ReturnToLauncherIfStale(argv);
  return RunCommandLine(Commands(), argc, argv);
}
