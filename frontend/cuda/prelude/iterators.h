// What a project's own containers name in their aliases, and the algorithms that one thread runs over them.
namespace std {
struct input_iterator_tag {};
struct output_iterator_tag {};
struct forward_iterator_tag : input_iterator_tag {};
struct bidirectional_iterator_tag : forward_iterator_tag {};
struct random_access_iterator_tag : bidirectional_iterator_tag {};

template <class O, class N, class T> constexpr O fill_n(O to, N count, const T &value) {
    for (N at = 0; at < count; at++) to[at] = value;
    return to + (count > 0 ? count : 0);
}
template <class I, class N, class O> constexpr O copy_n(I from, N count, O to) {
    for (N at = 0; at < count; at++) to[at] = from[at];
    return to + (count > 0 ? count : 0);
}
}  // namespace std
