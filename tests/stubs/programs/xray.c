/* Prints which values XRay's stubs let a handler destroy. */
#include "common.h"

int __xray_patch(void);
int __xray_set_handler(void (*handler)(int function, int event));

static int event_to_spoil;

static void on_event(int function, int event) {
  if (event != event_to_spoil) return;
  __asm__ volatile("vzeroupper; .rept 8; fld1; .endr; .rept 8; fstp %st(0); .endr");
}

__attribute__((xray_always_instrument, noinline)) wide copy_wide(wide x) { return x; }
__attribute__((xray_always_instrument, noinline)) long double copy_long(long double x) { return x; }
__attribute__((xray_always_instrument, noinline)) _Complex long double copy_complex(long double x) {
  return x;
}

int main(int argc, char** argv) {
  wide (*volatile call_wide)(wide) = copy_wide;
  long double (*volatile call_long)(long double) = copy_long;
  _Complex long double (*volatile call_complex)(long double) = copy_complex;
  __xray_patch();
  __xray_set_handler(on_event);
  for (event_to_spoil = -1; event_to_spoil <= 1; ++event_to_spoil) {
    printf("%s:", event_to_spoil < 0 ? "never" : event_to_spoil == 0 ? "entry" : "exit");
    if (call_wide((wide){0} + argc)[kLanes - 1] != argc) printf(" __m256");
    if (call_long(argc) != argc) printf(" long double");
    if (call_complex(argc) != argc) printf(" complex");
    puts("");
  }
}
