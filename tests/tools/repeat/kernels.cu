// Some lanes leave early, and the others store in three widths.
extern "C" __global__ void scatter(const unsigned* in, unsigned* out) {
  const unsigned value = in[threadIdx.x];
  if (value % 5 == 0) return;
  if (value % 2 == 0) out[threadIdx.x] = value;
  reinterpret_cast<unsigned char*>(out + 64)[threadIdx.x] = value;
  reinterpret_cast<uint4*>(out + 128)[threadIdx.x] = {1, 2, 3, value % 2 == 0 ? value : 0};
}
