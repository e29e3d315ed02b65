/* Stands in for librtlsdr.so.0: an R820T dongle. RTL_COUNT dongles, all with the factory serial. */
#include "air.h"
#include <errno.h>
typedef struct { Air air; uint32_t hz, rate; int ppm, gain, index; _Atomic int cancelled; } Dongle;
static const int GAINS[] = {0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254,
                            280, 297, 328, 338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496};
enum { GAIN_COUNT = sizeof GAINS / sizeof *GAINS };
static int claimed[8];

uint32_t rtlsdr_get_device_count(void) { return exists("AIR_UNPLUGGED") ? 0 : number("RTL_COUNT", 1); }
const char *rtlsdr_get_device_name(uint32_t i) { return "Generic RTL2832U OEM"; }
int rtlsdr_get_device_usb_strings(uint32_t i, char *maker, char *product, char *serial) {
    if (getenv("RTL_NO_PERMISSION")) return -3;
    strcpy(maker, "Realtek"), strcpy(product, "RTL2838UHIDIR"), strcpy(serial, "00000001");
    return 0;
}
int rtlsdr_get_index_by_serial(const char *serial) {
    return !rtlsdr_get_device_count() ? -2 : strcmp(serial, "00000001") ? -3 : 0;
}
int rtlsdr_open(Dongle **out, uint32_t i) {
    if (i >= rtlsdr_get_device_count()) return -1;
    if (claimed[i]) return -6;
    fprintf(stderr, "Found Rafael Micro R820T tuner\n");
    *out = calloc(1, sizeof **out); /* Opening sets neither a rate nor a frequency. */
    (*out)->index = i, claimed[i] = 1;
    note("open %u", i);
    return 0;
}
int rtlsdr_close(Dongle *d) { claimed[d->index] = 0; free(d); note("close"); return 0; }
int rtlsdr_get_tuner_type(Dongle *d) { return 5; }
int rtlsdr_set_center_freq(Dongle *d, uint32_t hz) {
    if (gone(&d->air)) return d->hz = 0, -1;
    usleep(number("RTL_TUNE_MS", 10) * 1000);
    tune(&d->air, d->hz = hz, d->ppm, 0.005);
    note("frequency %u at %d ppm", hz, d->ppm);
    return 0;
}
uint32_t rtlsdr_get_center_freq(Dongle *d) { return d->hz; }
int rtlsdr_set_freq_correction(Dongle *d, int ppm) {
    if (d->ppm == ppm) return -2;
    note("ppm %d", d->ppm = ppm);
    return d->hz ? rtlsdr_set_center_freq(d, d->hz) : 0;
}
int rtlsdr_get_freq_correction(Dongle *d) { return d->ppm; }
int rtlsdr_set_sample_rate(Dongle *d, uint32_t rate) {
    if (rate <= 225000 || rate > 3200000 || (rate > 300000 && rate <= 900000)) return -EINVAL;
    note("rate %u", rate);
    d->air.rate_hz = d->rate = rate;
    return 0;
}
uint32_t rtlsdr_get_sample_rate(Dongle *d) { return d->rate; }
int rtlsdr_get_tuner_gains(Dongle *d, int *out) {
    if (out) memcpy(out, GAINS, sizeof GAINS);
    return GAIN_COUNT;
}
/* Any gain turns the tuner's AGC off, and takes the first step that is at least as high. */
int rtlsdr_set_tuner_gain(Dongle *d, int tenths) {
    if (gone(&d->air)) return -1;
    int i = 0;
    while (i < GAIN_COUNT - 1 && GAINS[i] < tenths) i++;
    d->gain = tenths, d->air.gain_db = GAINS[i] / 10.0;
    note("gain asked %d tenths: manual, %.1f dB", tenths, GAINS[i] / 10.0);
    return 0;
}
int rtlsdr_get_tuner_gain(Dongle *d) { return d->gain; }
int rtlsdr_set_tuner_gain_mode(Dongle *d, int manual) {
    d->air.gain_db = manual ? 0 : number("AIR_HALF_AT_DB", 30);
    note(manual ? "mode: manual, 0.0 dB" : "mode: AGC");
    return 0;
}
#define TOLD(name) int rtlsdr_set_##name(Dongle *d, int v) { note(#name " %d", v); return 0; }
TOLD(agc_mode) TOLD(bias_tee) TOLD(direct_sampling) TOLD(offset_tuning) TOLD(testmode)
TOLD(tuner_bandwidth) TOLD(tuner_if_gain)
int rtlsdr_reset_buffer(Dongle *d) { return d->cancelled = 0; }
int rtlsdr_cancel_async(Dongle *d) { d->cancelled = 1; return 0; }
int rtlsdr_read_async(Dongle *d, void (*deliver)(unsigned char *, uint32_t, void *), void *context,
                      uint32_t buffers, uint32_t bytes) {
    float *heard = malloc(bytes * sizeof *heard);
    unsigned char *out = malloc(bytes);
    note("stream: rate %u, frequency %u, %u-byte buffers", d->rate, d->hz, bytes);
    if (!d->rate) d->air.rate_hz = 2.048e6; /* What a real one does with no rate is unknown. */
    for (begin(&d->air); !d->cancelled;) {
        listen(&d->air, heard, bytes / 2);
        if (gone(&d->air)) break;
        for (uint32_t i = 0; i < bytes; i++) out[i] = whole(heard[i] * 128 + 127.4f, 0, 255);
        deliver(out, bytes, context);
    }
    free(heard), free(out);
    return 0;
}
/* For rtl_power, which the benchmark runs beside us. */
int rtlsdr_read_sync(Dongle *d, unsigned char *out, int bytes, int *got) {
    float *heard = malloc(bytes * sizeof *heard);
    begin(&d->air);
    listen(&d->air, heard, bytes / 2);
    for (*got = 0; *got < bytes; ++*got) out[*got] = whole(heard[*got] * 128 + 127.4f, 0, 255);
    free(heard);
    return -gone(&d->air);
}
