#include "runtime/code/perf_files.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <utility>

#include "runtime/base/byte_writer.h"
#include "runtime/base/failure.h"
#include "runtime/code/shape.h"

namespace trampc::runtime {
namespace {

struct JitdumpHeader {
  uint32_t magic = 0x4A695444;
  uint32_t version = 1;
  uint32_t size = sizeof(JitdumpHeader);
  uint32_t machine = EM_X86_64;
  uint32_t padding = 0;
  uint32_t pid;
  uint64_t time;
  uint64_t flags = 0;
};

// Followed by the name and the code.
struct JitdumpCodeLoad {
  uint32_t type = 0;
  uint32_t size;
  uint64_t time;
  uint32_t pid;
  uint32_t tid;
  uint64_t address;
  uint64_t code_address;
  uint64_t code_size;
  uint64_t index;
};

// The clock of `perf record -k mono`.
uint64_t Now() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

class AppendedFile {
 public:
  // The names are easy to guess and /tmp is shared, so a symbolic link is never followed.
  explicit AppendedFile(const std::string& path, int flags = 0)
      : path_(path),
        file_(open(path.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | flags,
                   0600)) {
    if (file_ < 0) FailWithErrno("cannot write " + path);
  }
  ~AppendedFile() { close(file_); }
  AppendedFile(const AppendedFile&) = delete;
  AppendedFile& operator=(const AppendedFile&) = delete;

  int descriptor() const { return file_; }

  void Write(const void* data, size_t size) const {
    for (size_t done = 0; done < size;) {
      const ssize_t count = write(file_, static_cast<const char*>(data) + done, size - done);
      if (count < 0) FailWithErrno("cannot write " + path_);
      done += count;
    }
  }

 private:
  std::string path_;
  int file_;
};

}  // namespace

void PerfFiles::StartMap(Images existing) {
  if (!map_path_.empty()) return;
  // Appended to, because another generator of code in this process may be writing it too.
  std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const AppendedFile writable(path);
  map_path_ = std::move(path);
  AddToMap(existing);
}

void PerfFiles::StartJitdump(const std::string& directory, Images existing) {
  if (!jitdump_path_.empty()) return;
  std::string absolute = std::filesystem::absolute(directory);
  std::string path = fmt::format("{}/jit-{}.dump", absolute, getpid());
  const AppendedFile file(path, O_TRUNC);
  const JitdumpHeader header{.pid = static_cast<uint32_t>(getpid()), .time = Now()};
  file.Write(&header, sizeof header);
  // An executable mapping of the file is what tells perf where it is.
  if (mmap(nullptr, kPageSize, PROT_READ | PROT_EXEC, MAP_PRIVATE, file.descriptor(), 0) ==
      MAP_FAILED) {
    FailWithErrno("cannot map " + path);
  }
  jitdump_directory_ = std::move(absolute);
  jitdump_path_ = std::move(path);
  AddToJitdump(existing);
}

void PerfFiles::RestartAfterFork(Images existing) {
  const PerfFiles parent = std::exchange(*this, {});
  if (!parent.map_path_.empty()) StartMap(existing);
  if (!parent.jitdump_path_.empty()) StartJitdump(parent.jitdump_directory_, existing);
}

void PerfFiles::Add(Images images) {
  if (!map_path_.empty()) AddToMap(images);
  if (!jitdump_path_.empty()) AddToJitdump(images);
}

void PerfFiles::AddToMap(Images images) const {
  std::string lines;
  for (const Image* image : images) {
    lines += fmt::format("{:x} {:x} {}\n", image->address, image->shape->code.size(), image->name);
  }
  AppendedFile(map_path_).Write(lines.data(), lines.size());
}

void PerfFiles::AddToJitdump(Images images) {
  ByteWriter out;
  JitdumpCodeLoad record{.time = Now(),
                         .pid = static_cast<uint32_t>(getpid()),
                         .tid = static_cast<uint32_t>(gettid())};
  for (const Image* image : images) {
    record.address = record.code_address = image->address;
    record.code_size = image->shape->code.size();
    record.size = sizeof record + std::strlen(image->name) + 1 + record.code_size;
    record.index = jitdump_records_++;
    out.Put(record);
    out.PutString(image->name);
    out.PutBytes({At(image->address), record.code_size});
  }
  AppendedFile(jitdump_path_).Write(out.bytes.data(), out.size());
}

}  // namespace trampc::runtime
