# A profiler for zlib, from its own header. `make` builds it both ways:
#   LD_PRELOAD=$PWD/libprofile.so git log    profiles any program
#   ./demo                                   has it linked in

# The checkout that this example lies in, or else the installed trampc.
ifneq ($(wildcard ../../runtime/include/trampc),)
TRAMPC ?= ../../trampc
CPPFLAGS += -I../../runtime/include
else
TRAMPC ?= trampc
CPPFLAGS += $(shell pkg-config --cflags trampc)
endif
CFLAGS ?= -O2 -g

EMIT = CC='$(CC)' $(TRAMPC) emit userspace --header zlib.h --hooks fsession=profile

all: libprofile.so demo

libprofile.so: profile.c
	$(EMIT) --format shared --with $< -o $@ --depfile $@.d

demo: main.o profile.o wrappers.a wrappers.flags
	$(CC) $(LDFLAGS) main.o profile.o wrappers.a -Wl,@wrappers.flags -lz -o $@

wrappers.a:
	$(EMIT) --wrap --format archive -o $@ --depfile $@.d

wrappers.flags: wrappers.a
	$(EMIT) --format wrap-flags -o $@

-include *.d
