// A SoapySDR driver with no hardware behind it, and faults on demand.
//
// It plays noise and one steady tone, paced by the clock. The tone is at a fixed frequency on the
// air, so it moves in the band when the radio is tuned. Like a real driver, it queues samples and
// goes on delivering those from before a retune.
//
// As `sdrplay` it is the same radio, under a name whose gains Bandwatch takes for reductions.
//
// Arguments: format (CS8, CS16 or CF32), tone (amplitude), timestamps (0 or 1), file (CS8 samples
// to play in a loop instead), and control: a file that holds one word, which can change at any time.
//   timeouts, zeros, error, throw   the four ways in which real radios die; opening fails too
//   hang       never return from a read
//   abort      abort in a read
//   silent, nan, repeat   go on delivering: zeros, NaN (CF32 only), or the last buffer
//   drop       lose 50,000 samples once, and say nothing
//   short      return a few samples at a time
//   overflow   lose 50,000 samples, once
//   carrier    add a second tone
//   pulse      add that tone for 100 microseconds, once
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Formats.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstring>
#include <fstream>
#include <iterator>
#include <random>
#include <thread>
#include <utility>

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr size_t MTU = 16384;
constexpr double QUEUE_S = 0.1;  // a HackRF's queue at its highest rate
constexpr double TONE_HZ = 100.03125e6;

static std::string value(const SoapySDR::Kwargs &args, const char *key, const char *otherwise) {
    return args.count(key) ? args.at(key) : otherwise;
}

static std::string order(const SoapySDR::Kwargs &args) {
    std::string word;
    std::ifstream(value(args, "control", "")) >> word;
    return word;
}

static bool isUnplugged(const std::string &word) {
    return word == "timeouts" || word == "zeros" || word == "error" || word == "throw";
}

class TestRadio : public SoapySDR::Device {
    SoapySDR::Kwargs args;
    std::string format, antenna = "A", word;
    std::map<std::string, double> gains{{"LNA", 8}, {"VGA", 0}};
    double rate = 250e3, frequency = 100e6, oldFrequency = 100e6, bandwidth = 200e3, ppm = 0;
    bool agc = false, done = false;
    long long position = 0, retunedAt = 0;
    Clock::time_point began, orderedAt;
    std::mt19937 random{std::random_device{}()};
    std::vector<char> file, last;

    long long due() const { return std::chrono::duration<double>(Clock::now() - began).count() * rate; }

    bool once(const char *name) { return word == name && !std::exchange(done, true); }

    void synthesise(void *out, size_t count) {
        std::normal_distribution<float> noise(0, 0.02);
        const double level = std::stod(value(args, "tone", "0.5"));
        const size_t extra = word == "carrier" ? count : once("pulse") ? 100e-6 * rate : 0;
        for (size_t i = 0; i < count; i++) {
            const long long n = position + i;
            const double offset = (TONE_HZ - (n < retunedAt ? oldFrequency : frequency)) / rate;
            std::complex<double> x(noise(random), noise(random));
            if (std::abs(offset) < 0.5) x += std::polar(level, 2 * M_PI * offset * n);
            if (i < extra) x += std::polar(0.25, 2 * M_PI * -0.3 * n);
            for (size_t part : {0, 1}) {
                const double v = part ? x.imag() : x.real();
                if (format == SOAPY_SDR_CF32) static_cast<float *>(out)[2 * i + part] = v;
                if (format == SOAPY_SDR_CS16) static_cast<int16_t *>(out)[2 * i + part] = std::lrint(v * 2048);
                if (format == SOAPY_SDR_CS8) static_cast<int8_t *>(out)[2 * i + part] = std::lrint(v * 128);
            }
        }
    }

public:
    explicit TestRadio(const SoapySDR::Kwargs &args) : args(args), format(value(args, "format", SOAPY_SDR_CS8)) {
        std::ifstream in(value(args, "file", ""), std::ios::binary | std::ios::ate);
        file.resize(std::max<long long>(0, in.tellg()));
        in.seekg(0).read(file.data(), file.size());
    }

    std::string getHardwareKey() const override { return "Test radio"; }
    size_t getNumChannels(int direction) const override { return direction == SOAPY_SDR_RX; }
    std::vector<std::string> getStreamFormats(int, size_t) const override { return {format}; }
    std::string getNativeStreamFormat(int, size_t, double &fullScale) const override {
        fullScale = format == SOAPY_SDR_CS8 ? 128 : format == SOAPY_SDR_CS16 ? 2048 : 1;
        return format;
    }

    std::vector<std::string> listAntennas(int, size_t) const override { return {"A", "B"}; }
    void setAntenna(int, size_t, const std::string &name) override { antenna = name; }
    std::string getAntenna(int, size_t) const override { return antenna; }
    bool hasFrequencyCorrection(int, size_t) const override { return true; }
    void setFrequencyCorrection(int, size_t, double value) override { ppm = value; }
    double getFrequencyCorrection(int, size_t) const override { return ppm; }
    bool hasGainMode(int, size_t) const override { return true; }
    void setGainMode(int, size_t, bool automatic) override { agc = automatic; }
    // Like UHD, it has no getGainMode.
    std::vector<std::string> listGains(int, size_t) const override { return {"LNA", "VGA"}; }
    void setGain(int, size_t, const std::string &name, double db) override {
        gains[name] = std::round(db / 2) * 2;
        if (args.count("control")) std::ofstream(args.at("control") + "." + name) << gains[name];
    }
    double getGain(int, size_t, const std::string &name) const override { return gains.at(name); }
    SoapySDR::Range getGainRange(int, size_t, const std::string &) const override { return {0, 40, 2}; }
    void setBandwidth(int, size_t, double hz) override { bandwidth = hz; }
    double getBandwidth(int, size_t) const override { return bandwidth; }
    SoapySDR::RangeList getBandwidthRange(int, size_t) const override { return {{100e3, 50e6}}; }
    void setSampleRate(int, size_t, double hz) override { rate = std::round(hz / 1000) * 1000; }
    double getSampleRate(int, size_t) const override { return rate; }
    SoapySDR::RangeList getSampleRateRange(int, size_t) const override { return {{200e3, 300e3}, {900e3, 120e6}}; }
    double getFrequency(int, size_t) const override { return frequency; }
    SoapySDR::RangeList getFrequencyRange(int, size_t) const override { return {{1e6, 6e9}}; }
    void setFrequency(int, size_t, double hz, const SoapySDR::Kwargs &) override {
        oldFrequency = std::exchange(frequency, std::round(hz / 10) * 10);
        retunedAt = position ? due() + MTU / 2 : 0;
    }

    SoapySDR::Stream *setupStream(int, const std::string &wanted, const std::vector<size_t> &, const SoapySDR::Kwargs &) override {
        if (wanted != format) throw std::runtime_error("unsupported format " + wanted);
        return reinterpret_cast<SoapySDR::Stream *>(this);
    }
    size_t getStreamMTU(SoapySDR::Stream *) const override { return rate > 5e6 ? 8 * MTU : MTU; }
    int activateStream(SoapySDR::Stream *, int, long long, size_t) override {
        began = Clock::now();
        return 0;
    }

    int readStream(SoapySDR::Stream *stream, void *const *buffers, size_t most, int &flags, long long &timeNs, long timeoutUs) override {
        if (Clock::now() - orderedAt > 10ms) {
            const std::string before = std::exchange(word, order(args));
            done = done && before == word;
            orderedAt = Clock::now();
        }
        const auto deadline = Clock::now() + std::chrono::microseconds(timeoutUs);
        if (word == "zeros") return 0;
        if (word == "error") return SOAPY_SDR_STREAM_ERROR;
        if (word == "throw") throw std::runtime_error("USB transfer failed");
        if (word == "hang") std::this_thread::sleep_for(1h);
        if (word == "abort") std::abort();
        if (once("drop")) position += 50000;
        const bool fellBehind = due() - position > std::max(QUEUE_S * rate, 15.0 * getStreamMTU(stream));
        if (fellBehind || once("overflow")) {
            position = fellBehind ? due() : position + 50000;
            return SOAPY_SDR_OVERFLOW;
        }
        size_t count = std::min<size_t>(most, word == "short" ? 1 + random() % 999 : getStreamMTU(stream));
        if (!file.empty()) count = std::min<size_t>(count, file.size() / 2 - position % (file.size() / 2));
        while (word == "timeouts" || due() < position + static_cast<long long>(count)) {
            if (Clock::now() >= deadline) return SOAPY_SDR_TIMEOUT;
            std::this_thread::sleep_for(1ms);
        }
        if (file.empty()) synthesise(buffers[0], count);
        else std::memcpy(buffers[0], &file[2 * position % file.size()], 2 * count);
        const size_t bytes = count * SoapySDR::formatToSize(format);
        char *out = static_cast<char *>(buffers[0]);
        if (word == "silent" || word == "nan") std::memset(out, word == "nan" ? 0xff : 0, bytes);
        if (word == "repeat" && last.size() == bytes) std::memcpy(out, last.data(), bytes);
        else if (word == "repeat") last.assign(out, out + bytes);
        flags = value(args, "timestamps", "1") == "1" ? SOAPY_SDR_HAS_TIME : 0;
        timeNs = std::llround(position / rate * 1e9);
        position += count;
        return count;
    }
};

static SoapySDR::KwargsList find(const SoapySDR::Kwargs &args) {
    if (order(args) == "abort" && args.count("search")) std::abort();
    if (isUnplugged(order(args))) return {};
    SoapySDR::Kwargs found = args;
    found["label"] = "Test radio";
    return {found};
}

static SoapySDR::KwargsList findIfAsked(const SoapySDR::Kwargs &args) {
    return args.count("control") ? find(args) : SoapySDR::KwargsList{};
}

static SoapySDR::Device *make(const SoapySDR::Kwargs &args) {
    if (isUnplugged(order(args))) throw std::runtime_error("no such device");
    return new TestRadio(args);
}

static SoapySDR::Registry registry("test", &find, &make, SOAPY_SDR_ABI_VERSION);
static SoapySDR::Registry reducing("sdrplay", &findIfAsked, &make, SOAPY_SDR_ABI_VERSION);
