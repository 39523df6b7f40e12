// Arithmetic on packed integers, and rare functions. Their results are left unknown.
#define __LANE_PACKED(name) __LANE_UNKNOWN(unsigned, __v##name##2) __LANE_UNKNOWN(unsigned, __v##name##4)
__LANE_PACKED(add) __LANE_PACKED(sub) __LANE_PACKED(addss) __LANE_PACKED(subss) __LANE_PACKED(addus) __LANE_PACKED(subus)
__LANE_PACKED(cmpeq) __LANE_PACKED(cmpne) __LANE_PACKED(cmpgtu) __LANE_PACKED(cmpgeu) __LANE_PACKED(cmpltu)
__LANE_PACKED(maxs) __LANE_PACKED(maxu) __LANE_PACKED(mins) __LANE_PACKED(minu) __LANE_PACKED(absdiffu) __LANE_PACKED(sadu)
__LANE_UNKNOWN(unsigned, __fns) __LANE_UNKNOWN(int, __dp2a_lo) __LANE_UNKNOWN(int, __dp2a_hi)
__LANE_UNKNOWN(float, normcdff) __LANE_UNKNOWN(double, normcdf) __LANE_UNKNOWN(float, erfinvf) __LANE_UNKNOWN(double, erfinv)
__LANE_UNKNOWN(float, normcdfinvf) __LANE_UNKNOWN(double, normcdfinv) __LANE_UNKNOWN(float, norm3df) __LANE_UNKNOWN(float, rnorm3df)
