// The half of ./trampc that is too slow in the shell: looking at the time of every source.
#pragma once

namespace trampc::cli {

// If ./trampc started this program and a source is newer than it, hands back to ./trampc for a
// build.
void ReturnToLauncherIfStale(char** argv);

}  // namespace trampc::cli
