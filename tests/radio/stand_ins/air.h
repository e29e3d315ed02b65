/* What the stand-in vendor libraries share: one tone on the air, noise, real pace, a cable.
 * AIR_TONE_HZ     the tone's frequency at the antenna (433.97e6)
 * AIR_HALF_AT_DB  if set, the tone is half scale at this true gain, and follows the gain
 * AIR_SIGNALS     more tones, as "hertz:amplitude,...". With these, the receiver has a passband
 *                 that droops by 5 dB and lets aliases in at its edges, and a DC offset.
 * AIR_XTAL_PPM    the crystal's error
 * AIR_UNPLUGGED   a path: the radio is unplugged while it exists
 * AIR_DROP        a path: when it appears, three buffers are lost on the USB, and it is removed
 * AIR_CARRIER     a path: while it exists, a carrier of -20 dBFS is on the air, at 434.2 MHz
 * AIR_STUCK       a path: while it exists, every buffer is the same
 * AIR_ABORT       a path: when it appears, the library aborts, and it is removed
 * AIR_LOG         a path: what the "hardware" was told is appended there */
#define _GNU_SOURCE
#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SIGNALS = 64 };
typedef struct {
    _Atomic double lo_hz, rate_hz, gain_db, settled_at;
    _Atomic int lost;
    double complex phasor, carrier;
    double signal_hz[SIGNALS], signal_level[SIGNALS];
    double complex signal_phasor[SIGNALS];
    int signals;
    double due;
    unsigned seed;
} Air;

static double number(const char *name, double otherwise) {
    const char *text = getenv(name);
    return text ? atof(text) : otherwise;
}
static int exists(const char *name) { return getenv(name) && !access(getenv(name), F_OK); }
static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec / 1e9;
}
static void note(const char *form, ...) {
    FILE *file = getenv("AIR_LOG") ? fopen(getenv("AIR_LOG"), "a") : NULL;
    if (!file) return;
    va_list rest;
    va_start(rest, form);
    vfprintf(file, form, rest);
    va_end(rest);
    fputc('\n', file);
    fclose(file);
}
/* A handle that has seen the cable pulled stays dead, as a libusb handle does. */
static int gone(Air *air) { return air->lost |= exists("AIR_UNPLUGGED"); }
static void tune(Air *air, double hz, double corrected_ppm, double settle_s) {
    air->lo_hz = hz * (1 + (number("AIR_XTAL_PPM", 0) - corrected_ppm) / 1e6);
    air->settled_at = now() + settle_s;
}

enum { NOISE = 1 << 20, SLICE = 4096 };
static float noise[NOISE + 2 * SLICE];
static const double DROOP = 0.15; /* the outer taps of a filter of three */
static double passband(Air *air, double offset_hz) {
    const double cycles = fabs(offset_hz) / air->rate_hz;
    if (!air->signals) return cycles <= 0.5;
    return (cycles < 0.58) * (1 + 2 * DROOP * cos(2 * M_PI * cycles)) / (1 + 2 * DROOP);
}
static void add_signals(Air *air, float *out, size_t n) {
    for (size_t i = 0; air->signals && i < n; i++) out[2 * i] += 0.05, out[2 * i + 1] -= 0.03;
    for (int s = 0; s < air->signals && now() >= air->settled_at; s++) {
        const double offset_hz = air->signal_hz[s] - air->lo_hz;
        const double level = air->signal_level[s] * passband(air, offset_hz);
        double complex step = cexp(2 * M_PI * I * offset_hz / air->rate_hz), z = air->signal_phasor[s];
        for (size_t i = 0; level && i < n; i++, z *= step)
            out[2 * i] += level * creal(z), out[2 * i + 1] += level * cimag(z);
        air->signal_phasor[s] = z / cabs(z);
    }
}
static void begin(Air *air) {
    const size_t count = sizeof noise / sizeof *noise;
    char *text = getenv("AIR_SIGNALS");
    for (air->signals = 0; text && *text && air->signals < SIGNALS; text += *text == ',') {
        air->signal_hz[air->signals] = strtod(text, &text);
        air->signal_level[air->signals] = strtod(text + 1, &text);
        air->signal_phasor[air->signals++] = 1;
    }
    if (!noise[0]) {
        for (size_t i = 0; i < count; i++)
            noise[i] = 0.02 * sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
        for (size_t i = 0; air->signals && i + 4 < count; i++)
            noise[i] = (DROOP * (noise[i] + noise[i + 4]) + noise[i + 2]) / (1 + 2 * DROOP);
    }
    air->phasor = air->carrier = 1;
    air->seed = getpid();
    air->due = now();
}
/* Made slice by slice at the real pace, so that a retune lands inside a buffer. */
static void listen(Air *air, float *out, size_t count) {
    if (exists("AIR_DROP") && !unlink(getenv("AIR_DROP"))) {
        air->due += 3 * count / air->rate_hz;
        air->phasor *= I;
    }
    if (exists("AIR_ABORT") && !unlink(getenv("AIR_ABORT"))) abort();
    if (exists("AIR_STUCK")) air->phasor = air->carrier = air->seed = 1;
    const int has_carrier = exists("AIR_CARRIER");
    for (size_t done = 0; done < count; done += SLICE) {
        const double added_hz = 434.2e6 - air->lo_hz, added = 0.1 * passband(air, added_hz);
        const int is_added = has_carrier && added && now() >= air->settled_at;
        const double complex turn = cexp(2 * M_PI * I * added_hz / air->rate_hz);
        size_t n = count - done < SLICE ? count - done : SLICE;
        double offset = number("AIR_TONE_HZ", 433.97e6) - air->lo_hz;
        double level = 0.5 * pow(10, (air->gain_db - number("AIR_HALF_AT_DB", air->gain_db)) / 20);
        level *= passband(air, offset) * (now() >= air->settled_at);
        double complex step = cexp(2 * M_PI * I * offset / air->rate_hz), z = air->phasor;
        const float *hiss = noise + rand_r(&air->seed) % NOISE;
        for (size_t i = 0; i < n; i++, z *= step) {
            *out++ = level * creal(z) + *hiss++;
            *out++ = level * cimag(z) + *hiss++;
        }
        air->phasor = z / cabs(z);
        add_signals(air, out - 2 * n, n);
        for (float *at = out - 2 * n; is_added && at < out; air->carrier *= turn) {
            *at++ += added * creal(air->carrier);
            *at++ += added * cimag(air->carrier);
        }
        air->due += n / air->rate_hz / (1 + number("AIR_XTAL_PPM", 0) / 1e6);
        double wait = air->due - now();
        if (wait > 0.001) usleep(wait * 1e6);
    }
}
static inline int whole(float value, int low, int high) {
    int rounded = (int)(value + 65536.5f) - 65536;
    return rounded < low ? low : rounded > high ? high : rounded;
}
