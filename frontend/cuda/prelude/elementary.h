// The mathematical functions that kernels use less often.
__LANE_UNARY(acos) __LANE_UNARY(acosh) __LANE_UNARY(asin) __LANE_UNARY(asinh) __LANE_UNARY(atan) __LANE_UNARY(atanh)
__LANE_UNARY(cbrt) __LANE_UNARY(cosh) __LANE_UNARY(cospi) __LANE_UNARY(erf) __LANE_UNARY(erfc) __LANE_UNARY(exp10)
__LANE_UNARY(exp2) __LANE_UNARY(expm1) __LANE_UNARY(lgamma) __LANE_UNARY(log10) __LANE_UNARY(log1p) __LANE_UNARY(log2)
__LANE_UNARY(logb) __LANE_UNARY(sinh) __LANE_UNARY(sinpi) __LANE_UNARY(tan) __LANE_UNARY(tanh) __LANE_UNARY(tgamma)
__LANE_BINARY(atan2) __LANE_BINARY(copysign) __LANE_BINARY(fdim) __LANE_BINARY(fmod) __LANE_BINARY(hypot)
__LANE_BINARY(nextafter) __LANE_BINARY(remainder)
__LANE_OWN void sincospif(float x, float *s, float *c) { *s = sinpi(x), *c = cospi(x); }
