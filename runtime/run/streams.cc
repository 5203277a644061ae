#include "runtime/run/streams.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <filesystem>
#include <optional>
#include <sstream>
#include <utility>

#include "runtime/base/front.h"
#include "runtime/base/system_call.h"
#include "runtime/engine/process.h"

namespace trampc::runtime {
namespace {

// Past the number from which the engine was loaded: gdb would read a stream there as that library.
constexpr int kFirstSpare = kOutOfTheWay + 20;

using FileIdentity = std::optional<std::pair<dev_t, ino_t>>;

FileIdentity IdentityOf(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? FileIdentity({status.st_dev, status.st_ino})
                                         : std::nullopt;
}

// A copy of a descriptor. The program may close it, and use its number for something else.
class Spare {
 public:
  void Keep(int original) {
    descriptor_ = get();  // If the program has closed it, the new copy may get its number.
    int copy = fcntl(original, F_DUPFD_CLOEXEC, kFirstSpare);
    if (copy < 0) copy = fcntl(original, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (copy < 0) return;
    Close();
    descriptor_ = copy;
    identity_ = IdentityOf(copy);
  }
  void Close() {
    if (get() >= 0) close(descriptor_);
    descriptor_ = -1;
  }
  int get() const {
    return descriptor_ >= 0 && IdentityOf(descriptor_) == identity_ ? descriptor_ : -1;
  }

 private:
  int descriptor_ = -1;
  FileIdentity identity_;
};

constinit FileIdentity users_error;
constinit const std::string* users_path = nullptr;
constinit Spare spare_output;
constinit Spare spare_error;

bool LeadsToUser(int descriptor) {
  return IdentityOf(descriptor) == users_error &&
         (fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

// One that is open already, or -1. A shell keeps a copy of the stream that it redirects.
int FindUsersError() {
  for (const int descriptor : {STDERR_FILENO, spare_error.get()}) {
    if (LeadsToUser(descriptor)) return descriptor;
  }
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/thread-self/fd", error), end; entry != end;
       entry.increment(error)) {
    const int descriptor = std::stoi(entry->path().filename());
    if (LeadsToUser(descriptor)) return descriptor;
  }
  return -1;
}

// A new descriptor for the user's standard error, or -1. A copy is best: a file that is opened anew
// has an offset of its own, and the program may write over what goes there.
int OpenUsersError() {
  if (const int found = FindUsersError(); found >= 0)
    return fcntl(found, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  struct stat status {};
  if (stat(users_path->c_str(), &status) != 0 ||
      FileIdentity({status.st_dev, status.st_ino}) != users_error)
    return -1;
  const int opened =
      open(users_path->c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
  fcntl(opened, F_SETFL, O_APPEND);
  return opened;
}

// No reader waits for the last descriptor of one to be closed.
bool IsRegularFile(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

bool IsOpen(FILE* stream) { return fcntl(front->descriptor_of(stream), F_GETFD) >= 0; }

// As a daemon closes a stream.
bool IsDiscarded(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && S_ISCHR(status.st_mode) &&
         status.st_rdev == makedev(1, 3);
}

void Reopen(FILE*& stream, int descriptor, int spare) {
  if (spare < 0) return;
  // If the number is in use again, it is some other file of the program's.
  const bool is_free =
      fcntl(descriptor, F_GETFD) < 0 || (descriptor == STDERR_FILENO && IsDiscarded(descriptor));
  const bool has_number = is_free && dup2(spare, descriptor) >= 0;
  if (front->descriptor_of(stream) >= 0) return;
  if (FILE* reopened = front->open_stream(has_number ? descriptor : spare, "w")) stream = reopened;
}

}  // namespace

void NoteErrorStream(const std::string& description) {
  std::istringstream words(description);
  std::pair<dev_t, ino_t> identity;
  std::string path;
  std::getline(words >> identity.first >> identity.second >> std::ws, path);
  users_error = identity;
  users_path = new std::string(path);
  if (LeadsToUser(STDERR_FILENO) && IsRegularFile(STDERR_FILENO)) spare_error.Keep(STDERR_FILENO);
}

void WarnUser(std::string_view message) {
  const int descriptor = OpenUsersError();
  if (descriptor < 0) return;
  WriteWarning(descriptor, message);
  close(descriptor);
}

// A copy of standard output from the start would keep a pipe open that the program means to close.
// So that is copied only as `exit` begins; if it is closed by then, the report goes to standard
// error.
void KeepStreamsForReport() {
  spare_error.Keep(STDERR_FILENO);
  front->at_fork(nullptr, nullptr, [] {
    if (!IsRegularFile(spare_error.get())) spare_error.Close();
  });
  front->before_exit_handlers([](void*) {
    if (IsOpen(*front->output)) spare_output.Keep(STDOUT_FILENO);
    if (IsOpen(*front->error) && !IsDiscarded(STDERR_FILENO)) spare_error.Keep(STDERR_FILENO);
  });
}

void ReopenStreams() {
  if (spare_error.get() < 0) {
    const int opened = OpenUsersError();
    spare_error.Keep(opened);
    close(opened);
  }
  Reopen(*front->output, STDOUT_FILENO,
         spare_output.get() >= 0 ? spare_output.get() : spare_error.get());
  Reopen(*front->error, STDERR_FILENO, spare_error.get());
}

}  // namespace trampc::runtime
