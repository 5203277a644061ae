// The part of `trampc run` that runs inside the program: before main, and at exit.
#pragma once

namespace trampc::runtime {

void StartRun(int argc, char** argv);

}  // namespace trampc::runtime
