// What the documents' code takes for granted. Nothing here is defined: that code is compiled, not linked.
#pragma once

#include <cushim/blas.hpp>
#include <cushim/cushim.hpp>
#include <cushim/fake.hpp>
#include <cushim/fft.hpp>
#include <cushim/tensor.hpp>
#include <vector_types.h>

#include <cassert>
#include <iostream>

struct Colour {
    unsigned char red, green, blue, alpha;
};

namespace given {

void run_on_cpu();
void run_my_code();

extern const cushim::Context gpu;
extern const cushim::Stream stream;
extern const cushim::Event start, stop;
extern const cushim::Module module;
extern const cushim::LaunchConfig config;
extern const cushim::Kernel<float, const float*, const float*, float*, std::size_t> saxpy;
extern const cushim::Kernel<float4*, std::size_t> animate;

extern const char* kernels;
extern const char* functions;
extern std::size_t m, n, k, batch, count, width, height, frame, allocation_size, tile_row_bytes;
extern std::vector<uchar4> tile;
extern std::vector<float> samples;
extern cushim::Buffer<float> x, y, out, signal;
extern cushim::TensorView<float> a, b, c;
extern cushim::fake::Driver& fake;
extern cushim::PinnedBuffer<float> pinned;
extern cushim::Array<uchar4> image;

extern CUstream their_stream;
extern CUdeviceptr their_address;
extern std::shared_ptr<void> their_owner;
extern int memory_fd, semaphore_fd;
extern unsigned vbo_name, texture_name, GL_TEXTURE_2D;

} // namespace given
