// Rarer operations on the bits and bytes of integers.
__LANE_OWN unsigned __sad(int a, int b, unsigned c) { return abs(a - b) + c; }
__LANE_OWN unsigned __usad(unsigned a, unsigned b, unsigned c) { return (a < b ? b - a : a - b) + c; }
__LANE_OWN unsigned __brev(unsigned x) { return __lane_cl_bit_reverse(x); }
__LANE_OWN unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
    unsigned long long bytes = (unsigned long long)high << 32 | low;
    auto pick = [&](int at) { return unsigned(bytes >> 8 * (choice >> 4 * at & 7) & 255) << 8 * at; };
    return pick(0) | pick(1) | pick(2) | pick(3);
}
__LANE_OWN int __dp4a(int a, int b, int sum) {
    auto part = [&](int shift) { return (signed char)(a >> shift) * (signed char)(b >> shift); };
    return sum + part(0) + part(8) + part(16) + part(24);
}
template <class = void> constexpr unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return ((size_t)high << 32 | low) << (by & 31) >> 32; }
template <class = void> constexpr unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return ((size_t)high << 32 | low) >> (by & 31); }
