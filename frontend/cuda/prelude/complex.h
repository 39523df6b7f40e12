// One complex number for the standard library, Thrust and PyTorch.
namespace __lane_complex {
template <class T> struct alignas(2 * sizeof(T)) complex {
    using value_type = T;
    T x, y;
    complex() = default;
    complex(T re, T im = 0) : x(re), y(im) {}
    template <class U> complex(complex<U> other) : x(other.x), y(other.y) {}
    T real() const { return x; }
    T imag() const { return y; }
    void real(T value) { x = value; }
    void imag(T value) { y = value; }
    friend complex operator-(complex a) { return {-a.x, -a.y}; }
    friend complex operator+(complex a, complex b) { return {a.x + b.x, a.y + b.y}; }
    friend complex operator-(complex a, complex b) { return {a.x - b.x, a.y - b.y}; }
    friend complex operator*(complex a, complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }
    friend complex operator/(complex a, complex b) { return a * complex(b.x / norm(b), -b.y / norm(b)); }
    friend bool operator==(complex a, complex b) { return a.x == b.x && a.y == b.y; }
    friend bool operator!=(complex a, complex b) { return !(a == b); }
#define __LANE_UPDATE(sign) complex &operator sign##=(complex other) { return *this = *this sign other; }
    __LANE_UPDATE(+) __LANE_UPDATE(-) __LANE_UPDATE(*) __LANE_UPDATE(/)
};
template <class T> T real(complex<T> z) { return z.x; }
template <class T> T imag(complex<T> z) { return z.y; }
template <class T> T norm(complex<T> z) { return z.x * z.x + z.y * z.y; }
template <class T> T abs(complex<T> z) { return ::sqrt(norm(z)); }
template <class T> T arg(complex<T> z) { return ::atan2(z.y, z.x); }
template <class T> complex<T> conj(complex<T> z) { return {z.x, -z.y}; }
template <class T> complex<T> polar(T size, T angle) { return {size * ::cos(angle), size * ::sin(angle)}; }
template <class T> complex<T> exp(complex<T> z) { return polar<T>(::exp(z.x), z.y); }
}  // namespace __lane_complex
#define __LANE_WITH_COMPLEX(space) namespace space { \
    using __lane_complex::complex, __lane_complex::real, __lane_complex::imag, __lane_complex::norm, __lane_complex::abs, \
        __lane_complex::arg, __lane_complex::conj, __lane_complex::polar, __lane_complex::exp; }
__LANE_WITH_COMPLEX(std) __LANE_WITH_COMPLEX(thrust) __LANE_WITH_COMPLEX(c10)
