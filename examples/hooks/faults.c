/* Makes the first two attempts to save fail, without running the function. */
#include <errno.h>
#include <trampc/hooks.h>

static int attempts;

SEC("fmod_ret/save_order")
long TRAMP_PROG(disk_is_full, long total) {
  return total > 0 && __atomic_add_fetch(&attempts, 1, __ATOMIC_RELAXED) <= 2 ? -ENOSPC : 0;
}
