#include "fake/image.hpp"

#include "base/text.hpp"

namespace cushim::fake {
namespace {

using cushim::detail::BadImage;
using cushim::detail::concat;
using cushim::detail::FatbinMember;
using cushim::detail::InitialValues;
using cushim::detail::is_elf;
using cushim::detail::is_fatbin;
using cushim::detail::read_cubin;
using cushim::detail::read_fatbin;
using cushim::detail::read_ptx;

bool runs_on(bool is_ptx, int built_for, int arch) {
    return built_for <= arch && (is_ptx || built_for / 10 == arch / 10);
}

std::string_view choose_member(std::string_view fatbin, int arch) {
    FatbinMember chosen;
    CUresult otherwise = CUDA_ERROR_NO_BINARY_FOR_GPU;
    for (const FatbinMember& member : read_fatbin(fatbin)) {
        using Kind = FatbinMember::Kind;
        if (member.kind == Kind::other || !runs_on(member.kind == Kind::ptx, member.arch, arch)) {
            continue;
        }
        if (member.compressed) {
            otherwise = CUDA_ERROR_NOT_SUPPORTED;
        } else if (chosen.kind != Kind::cubin) {
            chosen = member;
        }
    }
    if (chosen.kind == FatbinMember::Kind::other) {
        throw RefusedImage{otherwise};
    }
    return chosen.bytes;
}

} // namespace

Declarations read_image(std::string_view bytes, int arch) try {
    const std::string_view code = is_fatbin(bytes) ? choose_member(bytes, arch) : bytes;
    if (!is_elf(code) && code.substr(0, code.find('\0')).find(".version") == std::string_view::npos) {
        throw RefusedImage{CUDA_ERROR_INVALID_IMAGE};
    }
    Declarations image = (is_elf(code) ? read_cubin : read_ptx)(code, InitialValues::read);
    if (!image.syntax_error.empty()) {
        throw RefusedImage{CUDA_ERROR_INVALID_PTX, concat("ptxas application ptx input, line ", image.error_line,
                                                          "; fatal   : ", image.syntax_error)};
    }
    if (runs_on(image.is_ptx, image.arch, arch)) {
        return image;
    }
    if (!image.is_ptx) {
        throw RefusedImage{CUDA_ERROR_NO_BINARY_FOR_GPU};
    }
    throw RefusedImage{CUDA_ERROR_INVALID_PTX,
                       "ptxas fatal   : SM version specified by .target is higher than default SM version assumed"};
} catch (const BadImage&) {
    throw RefusedImage{CUDA_ERROR_INVALID_IMAGE};
}

} // namespace cushim::fake
