#include "runtime/find/libc_prototypes.h"

#include <algorithm>

#include "compiler/source/text.h"

namespace trampc::runtime {
namespace {

// Functions that are passed alike share a line. Every pointer is `void *`, but for the strings that
// `trampc trace` shows.
constexpr struct {
  std::string_view prototype;
  std::string_view names;
} kFunctions[] = {
    {"void *f(size_t)", "malloc valloc"},
    {"void *f(size_t, size_t)", "calloc aligned_alloc memalign"},
    {"void *f(void *, size_t)", "realloc"},
    {"void *f(void *, size_t, size_t)", "reallocarray"},
    {"int f(void *, size_t, size_t)", "posix_memalign"},
    {"void f(void *)", "free"},
    // C++'s operators new and delete.
    {"void *f(size_t)", "_Znwm _Znam"},
    {"void *f(size_t, size_t)",
     "_ZnwmSt11align_val_t _ZnamSt11align_val_t _ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t"},
    {"void f(void *)", "_ZdlPv _ZdaPv"},
    {"void f(void *, size_t)",
     "_ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvRKSt9nothrow_t "
     "_ZdaPvRKSt9nothrow_t"},
    {"void f(void *, size_t, size_t)", "_ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t"},
    {"ssize_t f(void *, void *, void *)", "getline"},
    {"void f(void *, int)", "longjmp _longjmp siglongjmp"},
    {"void *f(void *, size_t, int, int, int, long)", "mmap mmap64"},
    {"int f(void *, size_t)", "munmap"},
    {"int f(void *, size_t, int)", "mprotect madvise"},
    {"ssize_t f(int, void *, size_t)", "read write"},
    {"ssize_t f(int, void *, size_t, long)", "pread pread64 pwrite pwrite64"},
    {"ssize_t f(int, void *, int)", "readv writev sendmsg recvmsg"},
    {"ssize_t f(int, void *, size_t, int)", "send recv"},
    {"ssize_t f(int, void *, size_t, int, void *, unsigned)", "sendto"},
    {"ssize_t f(int, void *, size_t, int, void *, void *)", "recvfrom"},
    // These are variadic in C, but never read more than this.
    {"int f(const char *, int, unsigned)", "open open64"},
    {"int f(int, const char *, int, unsigned)", "openat openat64"},
    {"int f(int, int, long)", "fcntl fcntl64"},
    {"int f(int, unsigned long, void *)", "ioctl"},
    {"int f(int)", "close dup fsync fdatasync isatty putchar raise abs"},
    {"int f(unsigned)", "usleep"},
    {"unsigned f(unsigned)", "sleep"},
    {"int f(int, int)", "dup2 listen shutdown kill"},
    {"int f(int, int, int)", "socket"},
    {"int f(int, void *, unsigned)", "bind connect"},
    {"int f(int, void *, void *)", "accept"},
    {"long f(int, long, int)", "lseek lseek64"},
    {"int f(int, void *)", "fstat fstat64 clock_gettime fputc putc"},
    {"int f(const char *, int)", "access"},
    {"int f(const char *, unsigned)", "mkdir chmod"},
    {"int f(void *, unsigned long, int)", "poll"},
    {"int f(int, void *, int, int)", "epoll_wait"},
    {"int f(void)", "fork vfork getpid getppid rand getchar sched_yield"},
    {"void f(int)", "exit _exit _Exit"},
    {"int f(const char *, void *, void *)", "execve execvpe"},
    {"int f(int, void *, void *)", "fexecve"},
    {"int f(int, void *, void *, void *, int)", "execveat"},
    {"int f(const char *, const char *, ...)", "execl execlp execle"},
    {"int f(void *, void *, void *, void *, void *, void *)", "posix_spawn posix_spawnp"},
    {"long f(void *)", "time ftell"},
    {"size_t f(const char *)", "strlen"},
    {"int f(void *)",
     "fclose fflush fgetc getc pipe closedir "
     "pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_cond_signal "
     "pthread_cond_broadcast"},
    {"int f(void *, void *)",
     "nanosleep gettimeofday "
     "pthread_cond_wait"},
    {"int f(void *, void *, size_t)", "memcmp"},
    {"int f(void *, void *, void *, void *)", "pthread_create"},
    {"void *f(void *)", "readdir readdir64"},
    {"void *f(const char *, int)", "dlopen"},
    {"char *f(char *, const char *)", "strcpy strcat"},
    {"void *f(void *, void *, size_t)", "memcpy memmove"},
    {"void *f(void *, int, size_t)", "memset memchr"},
    {"char *f(char *, int, void *)", "fgets"},
    {"size_t f(void *, size_t, size_t, void *)", "fread fwrite fread_unlocked fwrite_unlocked"},
    {"long f(const char *, void *, int)", "strtol __isoc23_strtol"},
    {"unsigned long f(const char *, void *, int)", "strtoul __isoc23_strtoul"},
    {"double f(const char *, void *)", "strtod"},
    {"void f(void *, size_t, size_t, void *)", "qsort"},
    {"int f(const char *, ...)", "printf"},
    {"int f(void *, const char *, ...)", "fprintf sprintf"},
    {"int f(void *, size_t, const char *, ...)", "snprintf"},
    {"double f(double)", "sin cos tan exp log sqrt cbrt"},
    {"double f(double, double)", "pow atan2 fmod hypot"},
    {"char *f(const char *, size_t)", "strndup"},
    {"char *f(char *, size_t)", "getcwd"},
    {"void f(const char *)", "perror"},
    {"ssize_t f(const char *, char *, size_t)", "readlink"},
    {"int f(const char *)", "puts atoi unlink rmdir chdir system"},
    {"long f(const char *)", "atol"},
    {"int f(const char *, const char *)", "strcmp strcasecmp strcoll rename"},
    {"int f(const char *, void *)", "fputs stat stat64 lstat lstat64 execv execvp"},
    {"int f(const char *, const char *, size_t)", "strncmp"},
    {"char *f(const char *)", "strdup getenv"},
    {"void *f(const char *)", "opendir"},
    {"char *f(const char *, int)", "strchr strrchr"},
    {"void *f(const char *, const char *)", "fopen fopen64 popen"},
    {"char *f(const char *, const char *)", "strstr"},
    {"void *f(char *, const char *, size_t)", "strncpy"},
};

}  // namespace

std::string_view LibcPrototype(std::string_view name) {
  for (const auto& [prototype, names] : kFunctions) {
    if (std::ranges::count(Split(names, ' '), name) != 0) return prototype;
  }
  return {};
}

}  // namespace trampc::runtime
