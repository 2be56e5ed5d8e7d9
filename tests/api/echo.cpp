#include "api/echo.hpp"

#include <cstring>

namespace cushim::test {
namespace {

EchoRecord record;

} // namespace

Reply echo(const char* symbol, std::initializer_list<SeenArgument> arguments) {
    if (*record.symbol != '\0') {
        record.repeated = record.repeated || std::strcmp(symbol, record.symbol) == 0;
        return {1};
    }
    record.symbol = symbol;
    auto& [bytes, size] = record.arguments;
    size = 0;
    for (const SeenArgument& argument : arguments) {
        bytes.at(size++) = static_cast<unsigned char>(argument.size);
        std::memcpy(&bytes.at(size + argument.size) - argument.size, argument.bytes, argument.size);
        size += argument.size;
    }
    return {record.reply};
}

extern "C" CUSHIM_ECHO_EXPORT EchoRecord* cushim_echo_record() {
    return &record;
}

} // namespace cushim::test
