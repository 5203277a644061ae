/* Makes every write to a regular file fail as on a full disk, in any program. */
#include <errno.h>
#include <sys/stat.h>
#include <trampc/hooks.h>
#include <unistd.h>

SEC("fmod_ret/write")
long TRAMP_PROG(full_disk, int fd) {
  struct stat status;
  const int is_file = fd != STDERR_FILENO && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
  return is_file ? tramp_replace(ctx, -1, ENOSPC) : 0;
}
