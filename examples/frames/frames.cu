// Turns RGBA pixels into their negative, and keeps their alpha.
extern "C" __global__ void negative(unsigned* pixels, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) {
        pixels[i] ^= 0x00ffffffU;
    }
}
