#include "trace/scenario.hpp"

int main(int count, char** words) {
    using namespace cushim::test;
    // Nothing may be lost in a crash, or printed again by a child.
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    for (const std::string_view word : std::span{words + 1, words + count}) {
        const std::string_view name = word.substr(0, word.find('='));
        const Step* found = nullptr;
        for (const std::span<const Step> steps : {gpu_steps(), input_steps(), process_steps()}) {
            for (const Step& step : steps) {
                found = step.name == name ? &step : found;
            }
        }
        if (found == nullptr) {
            std::printf("there is no step %s\n", word.data()); // NOLINT(bugprone-suspicious-stringview-data-usage)
            return 2;
        }
        found->take(std::string{word.substr(name == word ? name.size() : name.size() + 1)});
    }
}
