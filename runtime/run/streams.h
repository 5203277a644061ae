// Keeps a way to the user for warnings and the hooks' report, though the program may close its
// streams or put files of its own in their place.
#pragma once

#include <string>
#include <string_view>

namespace trampc::runtime {

// Call it before the program starts, with what the handover says of the user's standard error.
void NoteErrorStream(const std::string& description);
// Writes there, or else nowhere: descriptor 2 may by now be the program's data.
void WarnUser(std::string_view message);

void KeepStreamsForReport();
// Gives the program's `stdout` and `stderr` something to write to again, if they were closed.
void ReopenStreams();

}  // namespace trampc::runtime
