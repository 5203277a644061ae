/* Built as first.so, and with another STEP as second.so. */
#include <stdlib.h>

__attribute__((noinline, weak)) long plugin_step(long a) { return a + STEP; }

long plugin_parse(const char* text) { return strtol(text, NULL, 10); }

volatile long plugin_started;
__attribute__((constructor)) static void start(void) { plugin_started = plugin_step(0); }
