// Stands for any type that nothing defines. It is read only with patched sources, which add the members that they use.
// What has no body here becomes an opaque statement.
struct __lane_unknown;
template <class... T> concept __lane_one_unknown = sizeof...(T) == 1 && (__is_base_of(__lane_unknown, __remove_cvref(T)) && ...);
template <class A, class B> concept __lane_either_unknown = __lane_one_unknown<A> || __lane_one_unknown<B>;

#pragma clang force_cuda_host_device begin
struct __lane_unknown {
    void *held;  // whatever memory it was handed
    __lane_unknown() = default;
    template <class... A> requires(!__lane_one_unknown<A...>) __lane_unknown(A &&...);
    template <class A> requires(!__lane_one_unknown<A>) __lane_unknown operator=(A &&) const;
    template <class A> requires(!__lane_one_unknown<A>) __lane_unknown operator=(A &&);
    template <class T> operator T() const;
    template <class... A> __lane_unknown operator()(A &&...) const;
    template <class A> __lane_unknown operator[](const A &) const;
    __lane_unknown *operator->() const;
    __lane_unknown operator*() const, operator-() const, operator+() const, operator~() const;
    __lane_unknown operator++() const, operator--() const, operator++(int) const, operator--(int) const;
    __LANE_MEMBERS
};

#define __LANE_COMPARISON(op) \
    template <class A, class B> requires __lane_either_unknown<A, B> bool operator op(const A &, const B &);
#define __LANE_ARITHMETIC(op) \
    template <class A, class B> requires __lane_either_unknown<A, B> __lane_unknown operator op(const A &, const B &); \
    template <__lane_one_unknown A, class B> __lane_unknown operator op##=(const A &, const B &); \
    template <class A, __lane_one_unknown B> requires(!__lane_one_unknown<A>) A &operator op##=(A &a, const B &b) { \
        using Plain = __remove_cv(A); \
        Plain result = Plain(a) op b; \
        return a = result, a; \
    }
__LANE_COMPARISON(==) __LANE_COMPARISON(!=) __LANE_COMPARISON(<) __LANE_COMPARISON(<=) __LANE_COMPARISON(>) __LANE_COMPARISON(>=)
__LANE_ARITHMETIC(+) __LANE_ARITHMETIC(-) __LANE_ARITHMETIC(*) __LANE_ARITHMETIC(/) __LANE_ARITHMETIC(%)
__LANE_ARITHMETIC(&) __LANE_ARITHMETIC(|) __LANE_ARITHMETIC(^) __LANE_ARITHMETIC(<<) __LANE_ARITHMETIC(>>)
#pragma clang force_cuda_host_device end
