// The modes `calls` and `errors`. Each line is one write, so nothing waits in a buffer for a crash to lose it.
#include "platform/observer.hpp"
#include "trace/questions.hpp"
#include "trace/recorder.hpp"
#include "trace/values.hpp"

namespace cushim::trace {
namespace {

class Lines final : public Recorder {
public:
    Lines(const std::string& path, bool only_failures) : Recorder{path}, only_failures{only_failures} {}

    std::unique_ptr<ThreadRecorder> make_thread() override;

    const bool only_failures;
    KernelNames kernel_names;
};

class ThreadLines final : public ThreadRecorder {
public:
    explicit ThreadLines(Lines& lines) : lines_{lines}, kernels_{lines.kernel_names} {
        // With this room, a crash's line allocates nothing.
        line_.reserve(2 * platform::LogFile::longest_line);
    }

    void begin_thread() override {
        add_number(prefix_ = "[", platform::process_id());
        add_number(prefix_ += ':', platform::thread_id());
        prefix_ += "] ";
        log_ = {};
    }

    void before(Call& call) override { kernels_.before(call); }

    void after(Call& call) override {
        if (lines_.only_failures && call.outcome != Outcome::failure) {
            if (call.traced.function.effect != Effect::launches) {
                kernels_.after(call);
            }
            return;
        }
        const platform::Unnoticed unnoticed;
        kernels_.after(call);
        const std::string cause = call.outcome == Outcome::failure ? cause_of_failure(call, log_) : "";
        const std::size_t arguments_end = begin_line(call, true);
        add_result(line_, call);
        end_line(arguments_end, call.duration, cause);
    }

    void crashed(const Call& call, const char* cause, Deadline /*deadline*/) noexcept override {
        const std::size_t arguments_end = begin_line(call, false);
        line_ += cause;
        end_line(arguments_end, clock.now() - call.start, "");
    }

private:
    std::size_t begin_line(const Call& call, bool has_ended) {
        using namespace std::chrono_literals;
        const auto began =
            std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds{clock.now() - call.start};
        const auto microseconds = static_cast<std::uint64_t>(began % 24h / 1us);
        line_ = prefix_;
        add_number(line_, microseconds / 3'600'000'000, 2);
        add_number(line_ += ':', microseconds / 60'000'000 % 60, 2);
        add_number(line_ += ':', microseconds / 1'000'000 % 60, 2);
        add_number(line_ += '.', microseconds % 1'000'000, 6);
        line_.append(" ").append(call.traced.symbol) += '(';
        add_arguments(line_, call, has_ended);
        const std::size_t arguments_end = line_.size();
        line_ += ") = ";
        return arguments_end;
    }

    void end_line(std::size_t arguments_end, std::int64_t duration, std::string_view cause) {
        constexpr std::size_t longest_cause = 1024;
        add_duration(line_ += " <", static_cast<std::uint64_t>(duration));
        line_.append(cause.empty() ? ">" : "> # ").append(cause);
        shorten(line_.size(), cause.size() - std::min(cause.size(), longest_cause));
        line_ += '\n';
        shorten(arguments_end, line_.size() - std::min(line_.size(), platform::LogFile::longest_line));
        lines_.output.append(line_);
    }

    /// Makes the line at least `excess` bytes shorter, by putting dots for whole characters before `end`.
    void shorten(std::size_t end, std::size_t excess) {
        constexpr std::string_view dots = "...";
        if (excess != 0) {
            std::size_t start = end - excess - dots.size();
            while ((static_cast<unsigned char>(line_[start]) & 0xC0U) == 0x80) {
                --start;
            }
            line_.replace(start, end - start, dots);
        }
    }

    Lines& lines_;
    KernelNames::Reader kernels_;
    detail::DriverLogReader log_;
    std::string prefix_;
    std::string line_;
};

std::unique_ptr<ThreadRecorder> Lines::make_thread() {
    return std::make_unique<ThreadLines>(*this);
}

} // namespace

std::unique_ptr<Recorder> make_lines(const std::string& path, bool only_failures) {
    return std::make_unique<Lines>(path, only_failures);
}

} // namespace cushim::trace
