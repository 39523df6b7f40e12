// One complex number for the standard library, Thrust and PyTorch.
namespace __lane_complex {
template <class T> struct alignas(2 * sizeof(T)) complex {
    using value_type = T;
    T real_, imag_;  // PyTorch's kernels use these names
    complex() = default;
    complex(T re, T im = 0) : real_(re), imag_(im) {}
    template <class U> complex(complex<U> other) : real_(other.real_), imag_(other.imag_) {}
    T real() const { return real_; }
    T imag() const { return imag_; }
    void real(T value) { real_ = value; }
    void imag(T value) { imag_ = value; }
    friend complex operator-(complex a) { return {-a.real_, -a.imag_}; }
    friend complex operator+(complex a, complex b) { return {a.real_ + b.real_, a.imag_ + b.imag_}; }
    friend complex operator-(complex a, complex b) { return {a.real_ - b.real_, a.imag_ - b.imag_}; }
    friend complex operator*(complex a, complex b) { return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_}; }
    friend complex operator/(complex a, complex b) { return a * complex(b.real_ / norm(b), -b.imag_ / norm(b)); }
    friend bool operator==(complex a, complex b) { return a.real_ == b.real_ && a.imag_ == b.imag_; }
    friend bool operator!=(complex a, complex b) { return !(a == b); }
#define __LANE_UPDATE(sign) complex &operator sign##=(complex other) { return *this = *this sign other; }
    __LANE_UPDATE(+) __LANE_UPDATE(-) __LANE_UPDATE(*) __LANE_UPDATE(/)
};
template <class T> T real(complex<T> z) { return z.real_; }
template <class T> T imag(complex<T> z) { return z.imag_; }
template <class T> T norm(complex<T> z) { return z.real_ * z.real_ + z.imag_ * z.imag_; }
template <class T> T abs(complex<T> z) { return ::sqrt(norm(z)); }
template <class T> T arg(complex<T> z) { return ::atan2(z.imag_, z.real_); }
template <class T> complex<T> conj(complex<T> z) { return {z.real_, -z.imag_}; }
template <class T> complex<T> polar(T size, T angle) { return {size * ::cos(angle), size * ::sin(angle)}; }
template <class T> complex<T> exp(complex<T> z) { return polar<T>(::exp(z.real_), z.imag_); }
template <class T> complex<T> log(complex<T> z) { return {::log(abs(z)), arg(z)}; }
template <class T> complex<T> sqrt(complex<T> z) { return polar<T>(::sqrt(abs(z)), arg(z) / 2); }
template <class T> complex<T> pow(complex<T> z, std::type_identity_t<complex<T>> power) { return exp(power * log(z)); }
template <class T> complex<T> sin(complex<T> z) { return {::sin(z.real_) * ::cosh(z.imag_), ::cos(z.real_) * ::sinh(z.imag_)}; }
template <class T> complex<T> cos(complex<T> z) { return {::cos(z.real_) * ::cosh(z.imag_), -::sin(z.real_) * ::sinh(z.imag_)}; }
}  // namespace __lane_complex
#define __LANE_WITH_COMPLEX(space) namespace space { \
    using __lane_complex::complex, __lane_complex::real, __lane_complex::imag, __lane_complex::norm, __lane_complex::abs, \
        __lane_complex::arg, __lane_complex::conj, __lane_complex::polar, __lane_complex::exp, __lane_complex::log, \
        __lane_complex::sqrt, __lane_complex::pow, __lane_complex::sin, __lane_complex::cos; }
__LANE_WITH_COMPLEX(std) __LANE_WITH_COMPLEX(thrust) __LANE_WITH_COMPLEX(c10)
