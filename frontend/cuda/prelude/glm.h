// The vectors, matrices and quaternions of GLM, which most projects leave to a submodule. A matrix is its columns.
#define GLM_FUNC_QUALIFIER __host__ __device__ inline
#define GLM_FUNC_DECL __host__ __device__
namespace glm {
enum qualifier { packed_highp, highp = packed_highp, mediump = highp, lowp = highp, defaultp = highp };
using precision = qualifier;
using length_t = int;
using ::uint;
template <int N, class T> struct __lane_parts;
template <class T> struct __lane_parts<1, T> { union { T x, r, s; }; };
template <class T> struct __lane_parts<2, T> { union { T x, r, s; }; union { T y, g, t; }; };
template <class T> struct __lane_parts<3, T> { union { T x, r, s; }; union { T y, g, t; }; union { T z, b, p; }; };
template <class T> struct __lane_parts<4, T> { union { T x, r, s; }; union { T y, g, t; }; union { T z, b, p; }; union { T w, a, q; }; };

// Loops would keep a vector out of registers.
#define __LANE_UP_TO(N, ...) \
    { constexpr int i = 0; __VA_ARGS__; } \
    if constexpr (N > 1) { constexpr int i = 1; __VA_ARGS__; } \
    if constexpr (N > 2) { constexpr int i = 2; __VA_ARGS__; } \
    if constexpr (N > 3) { constexpr int i = 3; __VA_ARGS__; }
#define __LANE_GIVE(Type, N, ...) { Type made; __LANE_UP_TO(N, made[i] = __VA_ARGS__) return made; }
#define __LANE_UPDATE_BY(Type, sign) template <class U> Type &operator sign##=(const U &other) { return *this = *this sign other; }

template <int N, class T, qualifier Q = defaultp> struct vec : __lane_parts<N, T> {
    using value_type = T;
    vec() = default;
    template <__lane_number U> explicit vec(U all) { __LANE_UP_TO(N, (*this)[i] = T(all)) }
    template <int M, class U> requires(M >= N) vec(const vec<M, U> &other) { __LANE_UP_TO(N, (*this)[i] = T(other[i])) }
    template <class A, __lane_number... B> requires(__lane_number<A> && sizeof...(B) == N - 1 && N > 1)
    vec(A first, B... rest) : __lane_parts<N, T>{{T(first)}, {T(rest)}...} {}
    template <class... A> requires(sizeof...(A) > 1 && sizeof...(A) < N) vec(A... given) { __lane_fill<0>(given...); }
    static constexpr int length() { return N; }
    T &operator[](int at) { return (&this->x)[at]; }
    const T &operator[](int at) const { return (&this->x)[at]; }

    template <int At> void __lane_fill() {}
    template <int At, __lane_number U, class... A> void __lane_fill(U one, A... rest) { (*this)[At] = T(one), __lane_fill<At + 1>(rest...); }
    template <int At, int M, class U, class... A> void __lane_fill(vec<M, U> some, A... rest) {
        __LANE_UP_TO(M, (*this)[At + i] = T(some[i]))
        __lane_fill<At + M>(rest...);
    }
};
#define __LANE_V vec<N, T>
#define __LANE_FOR_VECTORS template <int N, class T>
// Each call is inlined, so the commonest operators name the parts themselves.
#define __LANE_STEP(sign, X, Y, Z, W) \
    { u.x sign X; if constexpr (N > 1) u.y sign Y; if constexpr (N > 2) u.z sign Z; if constexpr (N > 3) u.w sign W; return u; }
#define __LANE_BY_PARTS(sign) \
    template <int N, class T, class U> __LANE_V &operator sign##=(__LANE_V &u, vec<N, U> v) __LANE_STEP(sign##=, v.x, v.y, v.z, v.w) \
    template <int N, class T, __lane_number U> __LANE_V &operator sign##=(__LANE_V &u, U b) __LANE_STEP(sign##=, T(b), T(b), T(b), T(b)) \
    __LANE_FOR_VECTORS __LANE_V operator sign(__LANE_V u, __LANE_V v) __LANE_STEP(sign##=, v.x, v.y, v.z, v.w) \
    template <int N, class T, __lane_number U> __LANE_V operator sign(__LANE_V u, U b) __LANE_STEP(sign##=, T(b), T(b), T(b), T(b)) \
    template <int N, class T, __lane_number U> __LANE_V operator sign(U a, __LANE_V u) __LANE_STEP(= T(a) sign, u.x, u.y, u.z, u.w)
__LANE_BY_PARTS(+) __LANE_BY_PARTS(-) __LANE_BY_PARTS(*) __LANE_BY_PARTS(/) __LANE_BY_PARTS(%)
__LANE_BY_PARTS(&) __LANE_BY_PARTS(|) __LANE_BY_PARTS(^) __LANE_BY_PARTS(<<) __LANE_BY_PARTS(>>)
__LANE_FOR_VECTORS __LANE_V operator-(__LANE_V u) __LANE_STEP(= -, u.x, u.y, u.z, u.w)
__LANE_FOR_VECTORS bool operator==(__LANE_V u, __LANE_V v) { bool same = true; __LANE_UP_TO(N, same &= u[i] == v[i]) return same; }

template <__lane_number T> constexpr T min(T a, T b) { return b < a ? b : a; }
template <__lane_number T> constexpr T max(T a, T b) { return a < b ? b : a; }
using ::pow;
#define __LANE_OF_PAIRS(name) \
    __LANE_FOR_VECTORS __LANE_V name(__LANE_V u, __LANE_V v) __LANE_GIVE(decltype(u), N, glm::name(u[i], v[i])) \
    template <int N, class T, __lane_number U> __LANE_V name(__LANE_V u, U b) { return name(u, __LANE_V(b)); }
__LANE_OF_PAIRS(min) __LANE_OF_PAIRS(max) __LANE_OF_PAIRS(pow)
#define __LANE_OF_EACH(name) using ::name; __LANE_FOR_VECTORS __LANE_V name(__LANE_V v) __LANE_GIVE(decltype(v), N, ::name(v[i]))
__LANE_OF_EACH(abs) __LANE_OF_EACH(floor) __LANE_OF_EACH(ceil) __LANE_OF_EACH(round) __LANE_OF_EACH(trunc) __LANE_OF_EACH(sqrt)
__LANE_OF_EACH(exp) __LANE_OF_EACH(log) __LANE_OF_EACH(sin) __LANE_OF_EACH(cos) __LANE_OF_EACH(tan) __LANE_OF_EACH(asin)
__LANE_OF_EACH(acos) __LANE_OF_EACH(atan)
using ::isnan, ::isinf;
template <__lane_number T> T atan(T y, T x) { return ::atan2(y, x); }
template <__lane_number T> T sign(T x) { return (T(0) < x) - (x < T(0)); }
template <class V> V fract(V x) { return x - glm::floor(x); }
template <class V, class B> V clamp(V x, B low, B high) { return glm::min(glm::max(x, low), high); }
template <class V, class B> V mix(V from, V to, B share) { return from * (B(1) - share) + to * share; }
template <class T> constexpr T pi() { return M_PI; }
template <class T> constexpr T epsilon() { return std::numeric_limits<T>::epsilon(); }
template <class V> V radians(V degrees) { return degrees * (M_PI / 180); }

__LANE_FOR_VECTORS T dot(__LANE_V u, __LANE_V v) {
    if constexpr (N == 2) return u.x * v.x + u.y * v.y;
    else if constexpr (N == 3) return u.x * v.x + u.y * v.y + u.z * v.z;
    else return u.x * v.x + u.y * v.y + u.z * v.z + u.w * v.w;
}
__LANE_FOR_VECTORS T length2(__LANE_V v) { return glm::dot(v, v); }
__LANE_FOR_VECTORS T length(__LANE_V v) { return ::sqrt(glm::dot(v, v)); }
__LANE_FOR_VECTORS T distance(__LANE_V u, __LANE_V v) { return glm::length(u - v); }
__LANE_FOR_VECTORS __LANE_V normalize(__LANE_V v) { return v / glm::length(v); }
__LANE_FOR_VECTORS __LANE_V reflect(__LANE_V v, __LANE_V normal) { return v - normal * (2 * glm::dot(normal, v)); }
template <class T> vec<3, T> cross(vec<3, T> u, vec<3, T> v) { return {u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x}; }

template <int C, int R, class T, qualifier Q = defaultp> struct mat {
    using value_type = T;
    using col_type = vec<R, T>;
    col_type columns[C];
    mat() = default;
    template <__lane_number U> explicit mat(U diagonal) { __LANE_UP_TO(C, columns[i] = col_type(0); if constexpr (i < R) columns[i][i] = T(diagonal)) }
    template <int D, int S, class U> explicit(D != C || S != R) mat(const mat<D, S, U> &other) : mat(1) {
        __LANE_UP_TO(glm::min(C, D), constexpr int c = i; __LANE_UP_TO(glm::min(R, S), columns[c][i] = T(other[c][i])))
    }
    template <class... U> requires(sizeof...(U) == C) mat(vec<R, U>... given) : columns{col_type(given)...} {}
    template <__lane_number... U> requires(sizeof...(U) == C * R) mat(U... given) { __lane_fill<0>(given...); }
    static constexpr int length() { return C; }
    col_type &operator[](int at) { return columns[at]; }
    const col_type &operator[](int at) const { return columns[at]; }
    __LANE_UPDATE_BY(mat, +) __LANE_UPDATE_BY(mat, -) __LANE_UPDATE_BY(mat, *) __LANE_UPDATE_BY(mat, /)

    template <int At> void __lane_fill() {}
    template <int At, class U, class... A> void __lane_fill(U one, A... rest) { columns[At / R][At % R] = T(one), __lane_fill<At + 1>(rest...); }
};
#define __LANE_M mat<C, R, T>
#define __LANE_FOR_MATRICES template <int C, int R, class T>
#define __LANE_BY_COLUMNS(sign) \
    template <int C, int R, class T, __lane_number U> __LANE_M operator sign(const __LANE_M &m, U b) { __LANE_M made; __LANE_UP_TO(C, made[i] = m[i] sign b) return made; } \
    template <int C, int R, class T, __lane_number U> __LANE_M operator sign(U a, const __LANE_M &m) { __LANE_M made; __LANE_UP_TO(C, made[i] = a sign m[i]) return made; }
__LANE_BY_COLUMNS(+) __LANE_BY_COLUMNS(-) __LANE_BY_COLUMNS(*) __LANE_BY_COLUMNS(/)
__LANE_FOR_MATRICES __LANE_M operator+(__LANE_M m, const __LANE_M &n) __LANE_GIVE(decltype(m), C, m[i] + n[i])
__LANE_FOR_MATRICES __LANE_M operator-(__LANE_M m, const __LANE_M &n) __LANE_GIVE(decltype(m), C, m[i] - n[i])
__LANE_FOR_MATRICES __LANE_M operator-(__LANE_M m) __LANE_GIVE(decltype(m), C, -m[i])
__LANE_FOR_MATRICES vec<R, T> operator*(const __LANE_M &m, vec<C, T> v) {
    vec<R, T> sum = m.columns[0] * v.x;
    __LANE_UP_TO(C, if constexpr (i > 0) sum += m.columns[i] * v[i])
    return sum;
}
__LANE_FOR_MATRICES vec<C, T> operator*(vec<R, T> v, const __LANE_M &m) { vec<C, T> made; __LANE_UP_TO(C, made[i] = glm::dot(v, m[i])) return made; }
template <int C, int R, int D, class T> mat<D, R, T> operator*(const __LANE_M &m, const mat<D, C, T> &n) {
    mat<D, R, T> made;
    __LANE_UP_TO(D, made.columns[i] = m * n.columns[i])
    return made;
}
__LANE_FOR_MATRICES __LANE_M outerProduct(vec<R, T> column, vec<C, T> row) { __LANE_M made; __LANE_UP_TO(C, made[i] = column * row[i]) return made; }
__LANE_FOR_MATRICES mat<R, C, T> transpose(const __LANE_M &m) {
    mat<R, C, T> made;
    __LANE_UP_TO(C, constexpr int c = i; __LANE_UP_TO(R, made[i][c] = m[c][i]))
    return made;
}
template <class T> T determinant(const mat<2, 2, T> &m) { return m[0][0] * m[1][1] - m[1][0] * m[0][1]; }
template <class T> T determinant(const mat<3, 3, T> &m) { return glm::dot(m[0], glm::cross(m[1], m[2])); }
template <class T> mat<2, 2, T> inverse(const mat<2, 2, T> &m) { return mat<2, 2, T>(m[1][1], -m[0][1], -m[1][0], m[0][0]) / determinant(m); }
template <class T> mat<3, 3, T> inverse(const mat<3, 3, T> &m) {
    return transpose(mat<3, 3, T>(glm::cross(m[1], m[2]), glm::cross(m[2], m[0]), glm::cross(m[0], m[1]))) / determinant(m);
}

template <class T, qualifier Q = defaultp> struct qua {
    using value_type = T;
#ifdef GLM_FORCE_QUAT_DATA_WXYZ
    T w, x, y, z;
#else
    T x, y, z, w;
#endif
    qua() = default;
    qua(T real, T i, T j, T k) { w = real, x = i, y = j, z = k; }
    qua(T real, vec<3, T> axis) : qua(real, axis.x, axis.y, axis.z) {}
    vec<3, T> __lane_axis() const { return {x, y, z}; }
    __LANE_UPDATE_BY(qua, +) __LANE_UPDATE_BY(qua, -) __LANE_UPDATE_BY(qua, *) __LANE_UPDATE_BY(qua, /)
    friend qua operator-(qua q) { return {-q.w, -q.__lane_axis()}; }
    friend qua operator+(qua p, qua q) { return {p.w + q.w, p.__lane_axis() + q.__lane_axis()}; }
    friend qua operator-(qua p, qua q) { return p + -q; }
    friend qua operator*(qua q, T scale) { return {q.w * scale, q.__lane_axis() * scale}; }
    friend qua operator*(T scale, qua q) { return q * scale; }
    friend qua operator/(qua q, T scale) { return {q.w / scale, q.__lane_axis() / scale}; }
    friend qua operator*(qua p, qua q) {
        vec<3, T> u = p.__lane_axis(), v = q.__lane_axis();
        return {p.w * q.w - glm::dot(u, v), v * p.w + u * q.w + glm::cross(u, v)};
    }
    friend vec<3, T> operator*(qua q, vec<3, T> v) {
        vec<3, T> twice = glm::cross(q.__lane_axis(), v) * 2;
        return v + twice * q.w + glm::cross(q.__lane_axis(), twice);
    }
};
template <class T> T dot(qua<T> p, qua<T> q) { return p.w * q.w + glm::dot(p.__lane_axis(), q.__lane_axis()); }
template <class T> T length(qua<T> q) { return ::sqrt(glm::dot(q, q)); }
template <class T> qua<T> normalize(qua<T> q) { return glm::length(q) > 0 ? q / glm::length(q) : qua<T>(1, 0, 0, 0); }
template <class T> qua<T> conjugate(qua<T> q) { return {q.w, -q.__lane_axis()}; }
template <class T> qua<T> inverse(qua<T> q) { return conjugate(q) / glm::dot(q, q); }
template <class T> vec<3, T> rotate(qua<T> q, vec<3, T> v) { return q * v; }
template <class T> mat<3, 3, T> mat3_cast(qua<T> q) { return {q * vec<3, T>(1, 0, 0), q * vec<3, T>(0, 1, 0), q * vec<3, T>(0, 0, 1)}; }
// These only ever give coordinates, so their values are left unknown.
template <class T> qua<T> __lane_any_turn() { return {__lane_anything<T>(), __lane_anything<T>(), __lane_anything<T>(), __lane_anything<T>()}; }
template <class T> qua<T> slerp(qua<T>, qua<T>, T) { return __lane_any_turn<T>(); }
template <class T> qua<T> quat_cast(mat<3, 3, T>) { return __lane_any_turn<T>(); }

#define __LANE_NAMES(prefix, T) \
    using prefix##vec2 = vec<2, T>; using prefix##vec3 = vec<3, T>; using prefix##vec4 = vec<4, T>;
#define __LANE_MATRIX_NAMES(prefix, T, C) \
    using prefix##mat##C = mat<C, C, T>; using prefix##mat##C##x2 = mat<C, 2, T>; \
    using prefix##mat##C##x3 = mat<C, 3, T>; using prefix##mat##C##x4 = mat<C, 4, T>;
#define __LANE_REAL_NAMES(prefix, T) \
    __LANE_NAMES(prefix, T) using prefix##quat = qua<T>; \
    __LANE_MATRIX_NAMES(prefix, T, 2) __LANE_MATRIX_NAMES(prefix, T, 3) __LANE_MATRIX_NAMES(prefix, T, 4)
__LANE_REAL_NAMES(, float) __LANE_REAL_NAMES(f, float) __LANE_REAL_NAMES(d, double)
__LANE_NAMES(i, int) __LANE_NAMES(u, unsigned) __LANE_NAMES(b, bool) __LANE_NAMES(u8, unsigned char)
#define __LANE_FROM_MEMORY(N) \
    template <class T> vec<N, T> make_vec##N(const T *at) { vec<N, T> made; __LANE_UP_TO(N, made[i] = at[i]) return made; } \
    template <class T> mat<N, N, T> make_mat##N(const T *at) { mat<N, N, T> made; __LANE_UP_TO(N, made[i] = make_vec##N(at + N * i)) return made; }
__LANE_FROM_MEMORY(2) __LANE_FROM_MEMORY(3) __LANE_FROM_MEMORY(4)
template <class V> auto value_ptr(V &whole) { return (typename V::value_type *)&whole; }
}  // namespace glm
