#include "json_report.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "status/judge.hpp"

#include <algorithm>
#include <concepts>

namespace cushim::probe {
namespace {

/// An object or an array that is being filled.
class Json {
public:
    static Json object() { return Json{"{}"}; }
    static Json array() { return Json{"[]"}; }

    template <class Value>
    Json& add(std::string_view key, const Value& value) {
        return add_line(detail::json_string(key) + ": " + text_of(value));
    }

    template <class Value>
    Json& add(const Value& element) {
        return add_line(text_of(element));
    }

    [[nodiscard]] std::string text() const {
        return detail::concat(brackets_.front(), body_, body_.empty() ? "" : "\n", brackets_.back());
    }

private:
    explicit Json(std::string_view brackets) : brackets_{brackets} {}

    template <class Value>
    static std::string text_of(const Value& value) {
        if constexpr (std::same_as<Value, Json>) {
            return value.text();
        } else if constexpr (std::same_as<Value, bool>) {
            return value ? "true" : "false";
        } else if constexpr (std::integral<Value>) {
            return std::to_string(value);
        } else {
            return detail::json_string(value);
        }
    }

    Json& add_line(std::string_view member) {
        body_ += body_.empty() ? "" : ",";
        for (const std::string_view line : detail::split(member, '\n')) {
            body_.append("\n  ").append(line);
        }
        return *this;
    }

    std::string_view brackets_;
    std::string body_;
};

Json libraries(const Findings& findings) {
    Json all = Json::object();
    for (const auto& [report, diagnosis] : findings.libraries) {
        Json candidates = Json::array();
        for (const Candidate& candidate : report.candidates) {
            candidates.add(Json::object()
                               .add("path", candidate.path)
                               .add("source", candidate.source)
                               .add("fate", name(candidate.fate))
                               .add("detail", candidate.detail));
        }
        all.add(name(report.library), Json::object()
                                          .add("loaded", report.loaded)
                                          .add("path", report.path)
                                          .add("version", report.version)
                                          .add("source", report.source)
                                          .add("explanation", detail::sentence(diagnosis))
                                          .add("candidates", candidates));
    }
    return all;
}

Json codecs(const Codecs& found) {
    Json names = Json::array();
    for (const std::string& codec : found.names) {
        names.add(codec);
    }
    return Json::object().add("codecs", names).add("answered", found.answered).add("note", found.note);
}

Json devices(const Findings& findings, bool verbose) {
    Json all = Json::array();
    for (const DeviceRow& device : findings.devices) {
        Json row = Json::object()
                       .add("index", device.index)
                       .add("name", device.name)
                       .add("uuid", device.uuid)
                       .add("compute_capability", device.compute_capability)
                       .add("memory_bytes", device.memory_bytes)
                       .add("pci_address", device.pci_address)
                       .add("compute_mode", device.compute_mode)
                       .add("decode", codecs(device.decode))
                       .add("encode", codecs(device.encode));
        if (verbose) {
            Json attributes = Json::object();
            for (const auto& [key, value] : device.attributes) {
                attributes.add(key, value);
            }
            row.add("attributes", attributes);
        }
        all.add(row);
    }
    return all;
}

Json driver(const detail::Facts& facts) {
    Json cards = Json::array();
    for (const platform::Card& card : facts.machine.cards.value_or(std::vector<platform::Card>{})) {
        cards.add(Json::object().add("pci_address", card.address).add("kernel_driver", card.driver));
    }
    return Json::object()
        .add("library_release", facts.library_release)
        .add("module_release", facts.machine.module_release)
        .add("cards", cards);
}

Json cache(const CacheRow& info) {
    return Json::object()
        .add("path", info.path)
        .add("enabled", info.enabled)
        .add("entries", info.entries)
        .add("bytes", info.bytes)
        .add("max_bytes", info.max_bytes)
        .add("note", info.note);
}

Json steps(const Findings& findings) {
    Json all = Json::array();
    for (const Step& step : findings.steps) {
        all.add(Json::object()
                    .add("device", step.device)
                    .add("step", step.name)
                    .add("passed", step.passed)
                    .add("detail", step.detail)
                    .add("microseconds", step.microseconds));
    }
    return all;
}

} // namespace

std::string json_report(const Findings& findings, const Options& options) {
    Json report = Json::object()
                      .add("schema", 1)
                      .add("usable", findings.usable())
                      .add("cause", name(findings.diagnosis.cause))
                      .add("summary", findings.diagnosis.summary)
                      .add("remedy", findings.diagnosis.remedy)
                      .add("driver", driver(findings.facts))
                      .add("libraries", libraries(findings))
                      .add("devices", devices(findings, options.verbose))
                      .add("cache", cache(findings.cache));
    if (options.self_test) {
        report.add("self_test", steps(findings));
    }
    return report.text() + '\n';
}

} // namespace cushim::probe
