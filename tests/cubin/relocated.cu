// With -rdc=true, slow paths and __constant__ operands are relocations.
__constant__ double steps[4];

extern "C" __global__ void divides(double* p, double x, float y) {
  p[0] = p[1] / x + sqrt(x) + static_cast<float>(p[2]) / y;
  p[3] = p[4] / steps[3];
}
