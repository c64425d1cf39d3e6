// It writes one word of its shared memory, and has no barrier.
extern "C" __global__ void peek(unsigned* out, unsigned long long words) {
  __shared__ unsigned fixed[25];
  extern __shared__ unsigned dynamic[];
  if (threadIdx.x + threadIdx.y != 0) return;
  static_cast<volatile unsigned*>(fixed)[words % 25] = 7;
  for (unsigned word = 0; word < words; ++word) out[word] = word < 25 ? fixed[word] : dynamic[word - 25];
}
